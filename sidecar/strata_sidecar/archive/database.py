"""Opening SQLite files privately, and turning their failures into errors that a person can act on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from strata_protocol.errors import Code, StrataError

_LOCK_WAIT_MS = 120_000


class DamagedError(StrataError):
    def __init__(self, path: Path) -> None:
        super().__init__(Code.ARCHIVE_UNAVAILABLE, f"{path} is damaged. Run `strata doctor`.")


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise DamagedError(path) from error
    except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.BusyError, OSError) as error:
        message = f"{path} cannot be used ({error}). Check the disk's free space and the directory's permissions."
        raise StrataError(Code.ARCHIVE_UNAVAILABLE, message) from error


def private_directory(path: Path) -> None:
    """Makes it, and any missing parent, for this user alone."""
    if not path.is_dir():
        private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def connect(path: Path, schema: str, version: int, *, durable: bool = True) -> apsw.Connection:
    """Opens the file, or makes it with `schema`. One from a newer release is refused untouched."""
    with guarded(path):
        if not path.exists():  # closing any descriptor of an open database would drop this process's locks on it
            private_directory(path.parent)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        db = apsw.Connection(str(path))
        try:
            _prepare(db, path, schema, version, durable)
        except BaseException:
            db.close()
            raise
    return db


def _prepare(db: apsw.Connection, path: Path, schema: str, version: int, durable: bool) -> None:
    db.set_busy_timeout(_LOCK_WAIT_MS)
    found = db.pragma("user_version")
    if found > version:
        message = f"{path} has format {found}, and this release reads up to {version}. Upgrade Strata to open it."
        raise StrataError(Code.ARCHIVE_UNAVAILABLE, message)
    db.pragma("synchronous", "FULL" if durable else "NORMAL")
    if not found:
        with transaction(db):
            if not db.pragma("user_version"):
                db.execute(schema).fetchall()
                db.pragma("user_version", version)
    while db.pragma("journal_mode") != "wal":
        try:
            if db.pragma("journal_mode", "wal") != "wal":
                return
        except apsw.BusyError:  # SQLite does not wait when several processes switch at once
            with transaction(db):
                pass


@contextmanager
def transaction(db: apsw.Connection, *, write: bool = True) -> Iterator[None]:
    """A writer takes the lock first, since SQLite cannot wait for it halfway through."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")
