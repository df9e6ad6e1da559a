"""Keeps a ref or a fold's id from being given to other text, even after its archive is lost or set back.

A small file beside the archive says how far the numbers have gone, and outlives it.
"""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import Struct

from strata_protocol.codec import decode_as, encode
from strata_protocol.host import SyncParams
from strata_sidecar.archive.packing import CHECKSUM_BYTES, pack, unpack
from strata_sidecar.session.intake import digest_all
from strata_sidecar.session.session import Session

_WIDTH = 120
"""Always the same, so that the file is rewritten in place, which works on a full disk too."""
_LABEL = "issued"
_logger = logging.getLogger("strata")


class Issued(Struct, frozen=True):
    next_ref: int = 0
    next_fold: int = 1
    witness: str = ""
    """One short hash of all the messages that had those refs, in order."""
    format: int = 1


_last: WeakKeyDictionary[Session, Issued] = WeakKeyDictionary()
"""Spares a sync the reading. Whatever another process has given out since is in the archive."""


def issued(archive_path: Path) -> Issued:
    """A record that cannot be read is made again from the archive, at its next change."""
    try:
        with Path(_file(archive_path)).open("rb") as file:
            return decode_as(unpack(file.read(_WIDTH + CHECKSUM_BYTES), _LABEL), Issued)
    except (OSError, ValueError):
        return Issued()


@contextmanager
def writing(session: Session, sync: SyncParams | None = None) -> Iterator[None]:
    """A write transaction that may give out numbers. They are noted once it has committed, and before any reply."""
    with session.transaction(write=True):
        before, progress = _last.get(session) or issued(session.archive.path), session.progress
        progress.next_fold = max(progress.next_fold, before.next_fold)
        if sync and sync.messages and progress.next_ref < before.next_ref and not _restores(session, sync, before):
            progress.next_ref = before.next_ref
        yield
        session.save()
        witness = _chained(before.witness, session.archive.digests(before.next_ref, progress.next_ref))
        after = Issued(max(progress.next_ref, before.next_ref), progress.next_fold, witness)
    _last[session] = after
    if after != before:
        _note(session.archive.path, after)


def _restores(session: Session, sync: SyncParams, before: Issued) -> bool:
    """Whether it brings back every lost message in its old place, so that each can have its old ref."""
    if session.history.runs not in ([], [(0, session.progress.next_ref)]):
        return False
    digests = session.archive.digests(0, sync.base) + digest_all(session, sync.messages, None)
    return _chained("", digests[: before.next_ref]) == before.witness


def _chained(witness: str, digests: Iterable[bytes]) -> str:
    for digest in digests:
        witness = hashlib.blake2s(witness.encode() + digest, digest_size=8).hexdigest()
    return witness


def _note(archive_path: Path, numbers: Issued) -> None:
    """The archive has committed, so a failure here fails nothing. The next change catches up."""
    try:
        file = os.open(_file(archive_path), os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
        try:
            os.write(file, pack(encode(numbers).ljust(_WIDTH), _LABEL))
        finally:
            os.close(file)
    except OSError as error:
        _logger.warning("%s cannot be written: %s", _file(archive_path), error.strerror)


def _file(archive_path: Path) -> str:
    return f"{str(archive_path).removesuffix('.db')}.refs"
