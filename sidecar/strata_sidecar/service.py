"""Every method of the protocol, for many sessions, with no knowledge of how the calls arrive."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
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
from strata_sidecar import tools
from strata_sidecar.archive.database import DamagedError
from strata_sidecar.search import Indexer
from strata_sidecar.session import Session
from strata_sidecar.session.intake import Report
from strata_sidecar.session.library import Library
from strata_sidecar.session.options import resolve
from strata_sidecar.session.sync import sync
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
        self._indexer = Indexer()
        self._seats: dict[str, _Seat] = {}
        self._resident: OrderedDict[str, _Seat] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        preload(load_settings(self.library.home).encoding)

    def manifest(self, params: ManifestParams) -> ManifestResult:
        text = self._stored_guidance(params.session_id) or tools.guidance(load_settings(self.library.home))
        return ManifestResult(PROTOCOL_VERSION, text, tools.definitions(params.dialect))

    def open(self, params: OpenParams) -> OpenResult:
        settings = load_settings(self.library.home, params.settings)
        options = resolve(params, settings)
        with self._seat(params.session_id) as seat:
            asked = (params.settings or {}).get("guidance")
            text = asked or self._stored_guidance(params.session_id) or tools.guidance(settings)
            counter = Counter(settings.encoding, options.images)
            own = counter.text(text) + counter.text(encode(tools.definitions(params.dialect)).decode())
            options = structs.replace(options, settings=structs.replace(settings, guidance=text), own_tokens=own)
            current, seat.session = seat.session, None
            seat.session = self.library.open(options, params.parent_session_id, current)
            seat.opened = True
            return OpenResult(len(seat.session.history), seat.session.progress.head)

    def sync(self, params: SyncParams, progress: Report | None = None) -> tuple[SyncResult, list[FoldLanded]]:
        with self.session(params.session_id, write=True, opened=True) as session:
            outcome = sync(session, params, progress)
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

    def shutdown(self) -> None:
        self._indexer.close()
        for seat in list(self._seats.values()):
            with seat.lock:
                seat.vacate()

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
