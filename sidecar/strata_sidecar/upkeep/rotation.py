"""Making room by erasing the sessions that have gone unused the longest. Their lessons stay."""

import time

from msgspec import Struct

from strata_sidecar.session.library import Library
from strata_sidecar.upkeep.files import by_archive, claim, size_of
from strata_sidecar.upkeep.purge import Holding, erase, holding, used_at

_RECENT_SECONDS = 3_600
"""A sidecar with very many sessions closes the files of the idler ones, so a lock alone does not show all in use."""


class Rotation(Struct):
    erased: list[Holding]
    spared: int
    """How many a limit would have taken, had they not been in use."""
    remaining_bytes: int


def rotate(library: Library, older_than: float | None, max_bytes: int | None, *, dry_run: bool) -> Rotation:
    """`older_than` is in seconds. A session goes if either limit asks for it."""
    files, now = by_archive(library), time.time()
    sizes = {archive: size_of(files[archive]) for archive in files}
    rotation = Rotation([], 0, sum(sizes.values()))
    for used, archive in sorted((used_at(archive, files[archive]), archive) for archive in files):
        too_old = older_than is not None and now - used > older_than
        if not too_old and (max_bytes is None or rotation.remaining_bytes <= max_bytes):
            break
        if now - used < _RECENT_SECONDS:
            rotation.spared += 1
            continue
        held = holding(library, archive, files[archive])
        with claim(archive) as is_free:
            if not is_free or held.last_used > used:
                rotation.spared += 1
                continue
            if not dry_run:
                erase(held)
        rotation.erased.append(held)
        rotation.remaining_bytes -= sizes[archive]
    return rotation
