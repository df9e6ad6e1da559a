"""The data directory: finds, creates and forks sessions' archives."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct, structs

from strata_protocol.codec import decode_as, encode
from strata_protocol.errors import Code, StrataError
from strata_sidecar.archive.database import DamagedError, guarded, private_directory
from strata_sidecar.archive.store import Archive
from strata_sidecar.context.billing import Account
from strata_sidecar.context.governor import Ledger
from strata_sidecar.session.options import Options
from strata_sidecar.session.progress import Cache, Progress
from strata_sidecar.session.session import Session, session_key

_REF_BLOCK, _FOLD_BLOCK = 1_000, 100


class Ceiling(Struct, frozen=True):
    """Numbers below these may have been given out. Kept apart from the archive, so that a refill never reuses one."""

    version: int = 1
    ref: int = 0
    """Zero while refs are positions, as they will be again after a refill."""
    fold: int = 1


class Library:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = home / "sessions"

    def path(self, session_id: str) -> Path:
        return self.folder / f"{session_key(session_id)}.db"

    def paths(self) -> list[Path]:
        """The most recently used first."""
        return sorted(self.folder.glob("*.db"), key=last_used, reverse=True)

    def find(self, session_id: str) -> Session | None:
        return self.at(self.path(session_id))

    def at(self, path: Path) -> Session | None:
        if not path.exists():
            return None
        session = Session(Archive(path))
        try:
            with session.transaction(write=False):
                if session.archive.get("options", Options):
                    return session
        except BaseException:
            session.archive.close()
            raise
        session.archive.close()
        return None

    def each(self) -> Iterator[Session]:
        """Every readable session, the most recently used first. Each is closed when the next is asked for."""
        for path in self.paths():
            session = None
            with suppress(StrataError):
                session = self.at(path)
            if session:
                with closing(session.archive), session.transaction(write=False):
                    yield session

    def open(self, options: Options, parent_id: str | None, current: Session | None) -> Session:
        """Resumes, forks or begins a session. A damaged archive is set aside, for the host to fill a new one."""
        path = self.path(options.session_id)
        if parent_id is not None and not path.exists():
            self._fork(parent_id, options)
        try:
            return self._configured(current or Session(Archive(path)), options)
        except DamagedError:
            self.set_aside(path)
            return self._configured(Session(Archive(path)), options)

    def set_aside(self, path: Path) -> None:
        with guarded(path):
            number = 1 + len(list(self.folder.glob(f"{path.stem}.damaged-*.db-file")))
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    Path(f"{path}{suffix}").rename(self.folder / f"{path.stem}.damaged-{number}.db-file{suffix}")

    def raise_ceiling(self, session: Session) -> None:
        """Called before a commit that may have given out new numbers. It writes about once in a thousand."""
        progress = session.progress
        positions = progress.runs == [(0, progress.next_ref)] or not progress.next_ref
        needed = Ceiling(
            ref=0 if positions else progress.next_ref - progress.next_ref % _REF_BLOCK + _REF_BLOCK,
            fold=1 if progress.next_fold == 1 else progress.next_fold - progress.next_fold % _FOLD_BLOCK + _FOLD_BLOCK,
        )
        if (needed.ref, needed.fold) != progress.ceiling:
            progress.ceiling = (needed.ref, needed.fold)
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.write(encode(needed))
            Path(file.name).replace(session.archive.path.with_suffix(".refs"))

    def _configured(self, session: Session, options: Options) -> Session:
        try:
            with session.transaction(write=True):
                stored = session.archive.get("options", Options)
                if stored is None:
                    self._begin(session, options)
                else:
                    _resume(session, stored, options)
                session.archive.put("options", session.options)
                session.save()
        except DamagedError:
            session.archive.close()
            raise
        return session

    def _begin(self, session: Session, options: Options) -> None:
        ceiling = Ceiling()
        with suppress(FileNotFoundError, ValueError):
            ceiling = decode_as(session.archive.path.with_suffix(".refs").read_bytes(), Ceiling)
        session.options = options
        session.progress = Progress(
            Ledger(options.window, options.overhead), next_ref=ceiling.ref, next_fold=ceiling.fold
        )
        session.lay(session.layout)

    def _fork(self, parent_id: str, options: Options) -> None:
        """The copy appears whole or not at all."""
        parent, path = self.find(parent_id), self.path(options.session_id)
        if parent is None:
            raise StrataError(Code.UNKNOWN_SESSION, "parentSessionId names no stored session.")
        with guarded(path), closing(parent.archive):
            private_directory(self.folder)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                copy = Session(Archive(Path(scratch, path.name)))
                with closing(copy.archive):
                    copy.archive.copy_from(parent.archive)
                    with copy.transaction(write=True):
                        _resume(copy, copy.options, options)
                        _disown(copy)
                with suppress(FileExistsError):
                    os.link(copy.archive.path, path)


def last_used(path: Path) -> float:
    times = []
    for name in (path, Path(f"{path}-wal")):
        with suppress(OSError):
            if (stat := name.stat()).st_size:
                times.append(stat.st_mtime)
    return max(times, default=0.0)


def _resume(session: Session, stored: Options, options: Options) -> None:
    if stored.dialect != options.dialect:
        raise StrataError(
            Code.INVALID_PARAMS, f"dialect must stay {stored.dialect}, which this session's messages are in."
        )
    progress = session.progress
    if stored.model != options.model:
        progress.ledger, progress.cache, progress.request = Ledger(options.window, options.overhead), Cache(), None
    elif stored.overhead != options.overhead:
        progress.ledger.shift(options.overhead - stored.overhead)
        progress.cache, progress.request = Cache(), None
    if stored.window != options.window:
        progress.ledger.window = options.window
    if stored != options:
        progress.last_sync, progress.settled = "", 0
        progress.disturbed |= stored.window < options.window
    session.options = structs.replace(options, workspace=options.workspace or stored.workspace)
    vars(session).pop("counter", None)


def _disown(session: Session) -> None:
    """A fork has its parent's folds and archive, but its own bill."""
    progress = session.progress
    progress.account, progress.unannounced, progress.ceiling = Account(), [], (0, 1)
    progress.request = progress.request_tokens = None
    progress.quiet_until = 0
    session.archive.clear_records()
    session.archive.put("options", session.options)
    session.save()
