"""Hears of the folds that land in other processes, by looking at their archives."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from strata_protocol.errors import StrataError
from strata_protocol.host import FoldLanded
from strata_sidecar.session.library import Library, last_used
from strata_sidecar.session.options import workspace_key

_INTERVAL = 0.4


class Watch:
    """`hosted` tells the sessions that this process runs, whose syncs announce their own folds."""

    def __init__(self, library: Library, tell: Callable[[FoldLanded], None], hosted: Callable[[str], bool]) -> None:
        self._library, self._tell, self._hosted = library, tell, hosted
        self._wanted: set[tuple[str | None, str | None]] = set()
        self._seen: dict[Path, tuple[float, int]] = {}
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._look()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def set(self, session_id: str | None, workspace: str | None, *, wanted: bool) -> None:
        """With neither a session nor a workspace, it covers all. Only what lands from now on is told."""
        key = (session_id, workspace_key(workspace) if workspace else None)
        with self._lock:
            self._look()
            (self._wanted.add if wanted else self._wanted.discard)(key)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.wait(_INTERVAL):
            with self._lock:
                if self._wanted:
                    self._look()

    def _look(self) -> None:
        paths = set(self._library.folder.glob("*.db"))
        self._seen = {path: seen for path, seen in self._seen.items() if path in paths}
        for path in paths:
            (stamp, told), now = self._seen.get(path, (0.0, 0)), last_used(path)
            if now != stamp:
                with suppress(StrataError):
                    self._seen[path] = (now, self._read(path, told))

    def _read(self, path: Path, told: int) -> int:
        session = self._library.at(path)
        if session is None:
            return 0
        with closing(session.archive), session.transaction(write=False):
            name, workspace = session.id, session.options.workspace
            wanted = any(one in (None, name) and place in (None, workspace) for one, place in self._wanted)
            for fold in session.archive.landings(told) if wanted and not self._hosted(name) else ():
                self._tell(fold)
            return session.archive.last_landing()
