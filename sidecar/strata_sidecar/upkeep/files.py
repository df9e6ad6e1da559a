"""Which files belong to a session, and whether any process is using them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from strata_sidecar.archive.database import guarded, open_file
from strata_sidecar.session.library import Library

_OF_A_SESSION = re.compile(r"([0-9a-f]{32})\.(?:db|index|damaged-\d+\.db-file)(?:-wal|-shm|-journal)?")


def by_archive(library: Library) -> dict[Path, list[Path]]:
    """Every file that can hold a session's text, under the path of its archive, which may itself be gone."""
    files = defaultdict(list)
    for file in library.folder.glob("*"):
        if found := _OF_A_SESSION.fullmatch(file.name):
            files[library.folder / f"{found[1]}.db"].append(file)
    return dict(files)


def set_aside_among(files: Iterable[Path]) -> list[Path]:
    return sorted(file for file in files if file.suffix == ".db-file")


def size_of(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size


def delete(files: Iterable[Path]) -> None:
    """A database goes after its log, so that a new one of the same name never meets the old log."""
    for file in sorted(files, reverse=True):
        with guarded(file):
            file.unlink(missing_ok=True)


@contextmanager
def claim(archive: Path) -> Iterator[bool]:
    """Whether no process has the archive open. If so, none can start to use it before the end of the block."""
    if not archive.exists():
        yield True
        return
    with guarded(archive), closing(open_file(archive)) as db:
        db.set_busy_timeout(0)
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # writing would make the session look recently used
        is_free = True
        try:
            db.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        except (apsw.BusyError, apsw.CorruptError, apsw.NotADBError) as error:
            is_free = not isinstance(error, apsw.BusyError)
        if sys.platform == "win32":  # there an open file cannot be deleted, which guards it just as well
            db.close()
        yield is_free
