"""Every method of the protocol, for many sessions, with no knowledge of how the calls arrive."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from strata_protocol import PROTOCOL_VERSION
from strata_protocol.codec import encode
from strata_protocol.errors import Code, StrataError
from strata_protocol.host import (
    FoldLanded,
    ManifestParams,
    ManifestResult,
    OpenParams,
    OpenResult,
    ReadParams,
    ReadResult,
    SessionParams,
    SyncParams,
    SyncResult,
)
from strata_protocol.tools import ToolParams, ToolResult
from strata_protocol.watching import (
    OutlineParams,
    OutlineResult,
    PinParams,
    SessionsParams,
    SessionsResult,
    SubscribeParams,
    UnfoldParams,
)
from strata_sidecar import tools
from strata_sidecar.archive.database import DamagedError
from strata_sidecar.lessons.memory import Memory
from strata_sidecar.search import Indexer
from strata_sidecar.session import Session, steering
from strata_sidecar.session.intake import Report
from strata_sidecar.session.library import Library
from strata_sidecar.session.options import resolve, workspace_key
from strata_sidecar.session.outline import describe, outline
from strata_sidecar.session.sync import sync
from strata_sidecar.session.watch import Watch
from strata_sidecar.settings import load_settings
from strata_sidecar.tokens import Counter, preload

_RESIDENT = 64
"""How many sessions keep their files open and their state in memory. The others are loaded again when used."""


class _Seat:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.session: Session | None = None
        self.opened = False

    def vacate(self) -> None:
        if self.session:
            self.session.archive.close()
            self.session = None


class Service:
    """Safe to call from several threads. Calls for one session run one at a time."""

    def __init__(self, home: Path) -> None:
        self.library = Library(home)
        self.on_fold: Callable[[FoldLanded], None] = lambda fold: None
        """Told of the folds that a subscription hears of."""
        self._watch: Watch | None = None
        self._indexer = Indexer()
        self._memory = Memory(home)
        self._seats: dict[str, _Seat] = {}
        self._resident: OrderedDict[str, _Seat] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        preload(load_settings(self.library.home).encoding)

    def manifest(self, params: ManifestParams) -> ManifestResult:
        text = self._stored_guidance(params.session_id) or tools.guidance(load_settings(self.library.home))
        return ManifestResult(PROTOCOL_VERSION, text, tools.definitions(params.dialect, text))

    def open(self, params: OpenParams) -> OpenResult:
        settings = load_settings(self.library.home, params.settings)
        options = resolve(params, settings)
        with self._seat(params.session_id) as seat:
            reworded = (params.settings or {}).get("guidance")
            text = (None if reworded else self._stored_guidance(params.session_id)) or tools.guidance(settings)
            counter = Counter(settings.encoding, options.images)
            own = counter.text(text) + counter.text(encode(tools.definitions(params.dialect, text)).decode())
            options = structs.replace(options, settings=structs.replace(settings, guidance=text), own_tokens=own)
            current, seat.session = seat.session, None
            seat.session = self.library.open(options, params.parent_session_id, current)
            seat.opened = True
            return OpenResult(len(seat.session.history), seat.session.progress.head)

    def sync(self, params: SyncParams, progress: Report | None = None) -> tuple[SyncResult, list[FoldLanded]]:
        with self.session(params.session_id, write=True, opened=True) as session:
            outcome = sync(session, params, progress, self._memory.observe)
            path, dialect = session.archive.path, session.options.dialect
        self._indexer.notify(path, dialect)
        return outcome

    def read(self, params: ReadParams) -> ReadResult:
        with self.session(params.session_id) as session:
            if not params.start <= params.end <= len(session.history):
                message = f"start and end must be in order, within the history's {len(session.history)} messages."
                raise StrataError(Code.INVALID_PARAMS, message)
            return ReadResult(session.originals(params.start, params.end))

    def close(self, params: SessionParams) -> None:
        with self._seat(params.session_id) as seat:
            seat.opened = False
            seat.vacate()
            self._indexer.forget(self.library.path(params.session_id))

    def tool(self, name: str, params: ToolParams) -> ToolResult:
        tool = tools.TOOLS[name]
        with self.session(params.session_id, write=tool.writes) as session:
            return tools.run(tool, session, params, self.library)

    def verify(self, params: ToolParams) -> ToolResult:
        return self.tool("verify", params)

    def sessions(self, params: SessionsParams) -> SessionsResult:
        workspace = workspace_key(params.workspace) if params.workspace else None
        return SessionsResult(
            [describe(one) for one in self.library.each() if workspace in (None, one.options.workspace)]
        )

    def outline(self, params: OutlineParams) -> OutlineResult:
        with self.session(params.session_id) as session:
            return outline(session, params.fold, params.offset or 0)

    def pin(self, params: PinParams) -> ToolResult:
        with self.session(params.session_id, write=True) as session:
            return steering.pin(session, params.ref, params.pinned is not False)

    def unfold(self, params: UnfoldParams) -> ToolResult:
        with self.session(params.session_id, write=True) as session:
            return steering.unfold(session, params.fold)

    def subscribe(self, params: SubscribeParams) -> None:
        with self._lock:
            self._watch = self._watch or Watch(self.library, self.on_fold, self._hosts)
        self._watch.set(params.session_id, params.workspace, wanted=True)

    def unsubscribe(self, params: SubscribeParams) -> None:
        if self._watch:
            self._watch.set(params.session_id, params.workspace, wanted=False)

    def shutdown(self) -> None:
        if self._watch:
            self._watch.close()
        self._indexer.close()
        for seat in list(self._seats.values()):
            with seat.lock:
                seat.vacate()
        self._memory.close()

    @contextmanager
    def session(self, session_id: str, *, write: bool = False, opened: bool = False) -> Iterator[Session]:
        """A stored session, inside a transaction. With `write`, its progress is saved at the end."""
        with self._seat(session_id) as seat:
            if opened and not seat.opened:
                raise StrataError(Code.UNKNOWN_SESSION, "This session is not open here. Call strata/open first.")
            if seat.session and seat.session.archive.moved():
                seat.vacate()
            try:
                seat.session = seat.session or self.library.find(session_id)
                if seat.session is None:
                    raise StrataError(
                        Code.UNKNOWN_SESSION, "No session with this id is stored. Call strata/open first."
                    )
                with seat.session.transaction(write=write):
                    yield seat.session
                    if write:
                        self.library.raise_ceiling(seat.session)
                        seat.session.save()
            except DamagedError as error:
                if not opened:
                    raise
                seat.vacate()
                self.library.set_aside(self.library.path(session_id))
                message = "The archive was damaged and has been set aside. Open the session again and resend from 0."
                raise StrataError(Code.UNKNOWN_SESSION, message) from error

    def _hosts(self, session_id: str) -> bool:
        return session_id in self._seats and self._seats[session_id].opened

    def _stored_guidance(self, session_id: str | None) -> str | None:
        if session_id is None:
            return None
        try:
            with self.session(session_id) as session:
                return session.options.settings.guidance
        except StrataError:
            return None

    @contextmanager
    def _seat(self, session_id: str) -> Iterator[_Seat]:
        with self._lock:
            seat = self._resident[session_id] = self._seats.setdefault(session_id, _Seat())
            self._resident.move_to_end(session_id)
            idle = self._resident.popitem(last=False)[1] if len(self._resident) > _RESIDENT else None
        if idle and idle.lock.acquire(blocking=False):
            idle.vacate()
            idle.lock.release()
        with seat.lock:
            yield seat
