"""Opening SQLite files privately, and turning their failures into errors that a person can act on."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import apsw

from strata_protocol.errors import Code, StrataError
from strata_sidecar.archive.cancellation import stop_if_cancelled

LOCK_WAIT_SECONDS = 120
_POLL_SECONDS = 0.002
_APPLICATION_ID = int.from_bytes(b"Stra")
_LOG_BYTES = 8 * 2**20
"""A log that one large write has grown is cut back to this. Ordinary use stays below it."""
_UNUSABLE = (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.ProtocolError, OSError)

_creating = threading.Lock()
"""Closing any descriptor of a file drops this process's locks on it, so no thread opens one that is being made."""


class DamagedError(StrataError):
    def __init__(self, path: Path, fault: str = "is damaged") -> None:
        super().__init__(Code.ARCHIVE_UNAVAILABLE, f"{path} {fault}. Run `strata doctor`.")
        self.path = path


def explained(path: Path, error: Exception) -> StrataError | None:
    """None for an error that is not the file's or the disk's."""
    if isinstance(error, apsw.CorruptError | apsw.NotADBError):
        return DamagedError(path)
    if isinstance(error, apsw.BusyError):
        return StrataError(Code.ARCHIVE_UNAVAILABLE, f"{path} is locked by another process, which may be stuck.")
    if isinstance(error, _UNUSABLE):
        fault = "cannot be written" if isinstance(error, apsw.ReadOnlyError) else f"cannot be used ({error})"
        message = f"{path} {fault}. Check the disk's free space and the directory's permissions."
        return StrataError(Code.ARCHIVE_UNAVAILABLE, message)
    return None


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if refusal := explained(path, error):
            raise refusal from error
        raise


def private_directory(path: Path) -> None:
    """Makes it, and any missing parent, for this user alone."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)


def private_file(path: Path) -> None:
    """Makes it, empty, unless it is there."""
    with _creating, guarded(path):
        if not path.exists():
            private_directory(path.parent)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def inode(path: Path) -> int | None:
    """Tells a file from one that has taken its name."""
    try:
        return path.stat().st_ino
    except OSError:
        return None


def open_file(path: Path, query: str = "mode=rw") -> apsw.Connection:
    """By the bytes of its name, whatever the locale. It waits for locks, and never makes the file."""
    db = apsw.Connection(
        f"file:{quote(os.fsencode(path), safe='')}?{query}", flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    )
    db.set_busy_handler(_keep_waiting)
    return db


def connect(
    path: Path, schema: str, version: int, *, durable: bool = True, create: bool = True, or_frozen: bool = False
) -> apsw.Connection:
    """Opens the file, or makes it with `schema`. One from a newer release or another program is refused untouched.

    With `or_frozen`, one that cannot be written is opened read-only. That connection sees no later change.
    """
    if create:
        private_file(path)
    with guarded(path):
        if _has_log(path) and not path.stat().st_size:  # SQLite would delete the log
            raise DamagedError(path)
        if not or_frozen or _has_log(path):
            return _prepared(open_file(path), path, schema, version, durable)
        if os.access(path, os.W_OK):  # or SQLite would leave read-only files beside it
            with suppress(*_UNUSABLE):
                return _prepared(open_file(path), path, schema, version, durable)
        return _prepared(open_file(path, "immutable=1"), path, schema, version, durable)


def leave_as_found(db: apsw.Connection, path: Path) -> None:
    """Closing would otherwise write the log into the file."""
    db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, _has_log(path))


@contextmanager
def transaction(db: apsw.Connection, *, write: bool = True) -> Iterator[None]:
    """A writer takes the lock first, since SQLite cannot wait for it halfway through."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield
        if write:
            db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def exclusively(lock: Path) -> Iterator[None]:
    """One process or thread at a time. The file stays empty."""
    private_file(lock)
    with guarded(lock), closing(open_file(lock)) as db:
        db.execute("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE").fetchall()
        yield


def _keep_waiting(tries: int) -> bool:
    stop_if_cancelled()
    time.sleep(_POLL_SECONDS)
    return tries * _POLL_SECONDS < LOCK_WAIT_SECONDS


def _has_log(path: Path) -> bool:
    try:
        return Path(f"{path}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def _prepared(db: apsw.Connection, path: Path, schema: str, version: int, durable: bool) -> apsw.Connection:
    try:
        with transaction(db, write=False):
            is_made = _is_made(db, path, version)
        db.pragma("synchronous", "FULL" if durable else "NORMAL")
        db.pragma("journal_size_limit", _LOG_BYTES)
        if not is_made:
            with transaction(db):
                if not _is_made(db, path, version):
                    db.execute(schema).fetchall()
                    db.pragma("application_id", _APPLICATION_ID)
                    db.pragma("user_version", version)
        if not db.readonly("main"):
            _use_log(db)
    except BaseException as error:
        leave_as_found(db, path)
        db.close()
        if isinstance(error, apsw.SQLError | UnicodeDecodeError):  # the header or the schema makes no sense
            raise DamagedError(path) from error
        raise
    return db


def _is_made(db: apsw.Connection, path: Path, version: int) -> bool:
    found = db.pragma("user_version")
    if db.pragma("application_id") != _APPLICATION_ID:
        if db.execute("SELECT count(*) FROM sqlite_schema").get:
            raise DamagedError(path, "is damaged, or is another program's database")
        return False
    if found > version:
        message = f"{path} has format {found}, and this release reads up to {version}. Upgrade Strata to open it."
        raise StrataError(Code.ARCHIVE_UNAVAILABLE, message)
    return True


def _use_log(db: apsw.Connection) -> None:
    while db.pragma("journal_mode") != "wal":
        try:
            db.pragma("journal_mode", "wal")
        except apsw.BusyError:  # SQLite does not wait when several processes switch at once
            with transaction(db):
                continue
        return
