"""One sync: archive what is new, let the planner decide, and answer with the edits."""

import hashlib
from collections.abc import Callable, Sequence

from msgspec import structs

from strata_protocol.codec import encode
from strata_protocol.errors import Code, StrataError
from strata_protocol.host import FoldLanded, FollowUp, SyncParams, SyncResult
from strata_sidecar.context import holding, planner
from strata_sidecar.context import layout as laying
from strata_sidecar.context.governor import CRITICAL
from strata_sidecar.context.history import History
from strata_sidecar.context.landing import Landing
from strata_sidecar.context.layout import Piece
from strata_sidecar.context.planner import Moment
from strata_sidecar.context.steps import Entry
from strata_sidecar.context.text import one_line, well_formed
from strata_sidecar.session import accounting, additions, intake
from strata_sidecar.session.align import align
from strata_sidecar.session.intake import Report
from strata_sidecar.session.refit import refit, reveal
from strata_sidecar.session.session import Session

Observer = Callable[[Session, SyncParams, Sequence[Entry]], str | None]
"""Sees the messages that are new, once any landing is done. It may append to the view, and return a follow-up."""

_AFTER_OVERFLOW = 0.7


def sync(
    session: Session, params: SyncParams, report: Report | None = None, observer: Observer | None = None
) -> tuple[SyncResult, list[FoldLanded]]:
    """Runs inside a write transaction, whose commit makes the originals durable before any edit is seen."""
    progress = session.progress
    digests = intake.digest_all(session, params.messages, report)
    call = structs.replace(params, messages=[], work_done_token=None)
    fingerprint = hashlib.sha256(encode(call, "sorted") + b"".join(digests)).hexdigest()[:32]
    landed: list[FoldLanded] = []
    if fingerprint != progress.last_sync:
        if params.base and (params.head != progress.head or params.base > len(session.history)):
            raise StrataError(
                Code.HISTORY_MISMATCH, "The stored history is not the one that base and head name. Resend from 0."
            )
        landed = _Sync(session, params).run(digests, report, observer)
    elif progress.disturbed or any(pending.due for pending in progress.pending):
        again = SyncParams(params.session_id, len(session.history), [], turn_end=params.turn_end)
        landed = _Sync(session, again).run([], None, None)
    progress.last_sync = fingerprint
    for fold in landed:
        session.archive.add_landing(fold)
    edits = None if params.revision == progress.revision else session.edits
    follow_up = FollowUp(progress.follow_up) if progress.follow_up else None
    length, pressure = len(session.history), session.pressure()
    return SyncResult(length, progress.head, progress.revision, edits, pressure, progress.boundary, follow_up), landed


class _Sync:
    def __init__(self, session: Session, params: SyncParams) -> None:
        self.session, self.params, self.progress = session, params, session.progress
        self.seen: list[Piece] | None = None
        """The view that the provider last saw, once the history or the marks have changed under it."""
        self.desk_outdated = False

    def run(self, digests: list[bytes], report: Report | None, observer: Observer | None) -> list[FoldLanded]:
        session, params, progress = self.session, self.params, self.progress
        refused = progress.tokens
        applied = self._applied()
        accounting.hear_provider(session, params)
        if progress.disturbed:
            self._refit(len(session.history), [], session.history, search=True)
        new = self._take_in(digests, report)
        additions.answer_folded_calls(session, new)
        landed = self._plan(refused)
        if observer:
            progress.follow_up = observer(session, params, new)
        if not params.turn_end and len(session.history):
            additions.remind(session)
            accounting.record_request(session, new)
        if session.options.durable:
            progress.unannounced += landed
            return applied
        return landed

    def _applied(self) -> list[FoldLanded]:
        """With durable edits, a fold takes effect when the host has committed an edit that covers its start."""
        waiting, done = self.progress.unannounced, set(self.params.applied or ())
        edits = [edit for edit in self.session.edits if edit.kind == "fold" and edit.id in done] if waiting else []
        shelves = [shelf for edit in edits if (shelf := self.session.layout.shelf_at(edit.start))]
        applied = []
        for fold in waiting:
            position = self.session.history.position(int(fold.range.start[1:]))
            if position is not None and any(shelf.start <= position < shelf.end for shelf in shelves):
                applied.append(fold)
        self.progress.unannounced = [fold for fold in waiting if fold not in applied]
        return applied

    def _take_in(self, digests: list[bytes], report: Report | None) -> list[Entry]:
        session, params, progress = self.session, self.params, self.progress
        before = session.history
        marks = intake.checked_marks(params.marks or (), params.base + len(digests))
        standing, known = align(session.archive, before, params.base, digests, progress.next_ref)
        skipped = standing - params.base
        arrivals = list(zip(params.messages[skipped:], digests[skipped:], known, strict=True))
        refs, new = intake.archive_new(session, standing, skipped, arrivals, marks, report)
        after = before.slice(0, standing).extended(refs)
        if standing == len(before) and len(new) == len(refs):
            session.entries += new
            session.history = after
            added = sum(entry.tokens for entry in new)
            progress.tokens += added
            progress.history_tokens += added
        else:
            kept = progress.history_tokens - self._tokens(before.slice(standing, len(before)))
            progress.history_tokens = kept + self._tokens(after.slice(standing, len(after)))
            progress.cache.history = session.options.tariff.still_cached(progress.cache.history, kept)
            self._refit(standing, new, after, search=len(new) < len(refs))
        progress.runs = after.runs
        progress.head = hashlib.sha256(encode([progress.arrivals, after.runs])).hexdigest()[:32]
        self._mark(intake.apply_marks(session, marks))
        if not progress.title:
            asks = (entry for entry in new if entry.asks and not holding.opens_as_rules(entry.message.text))
            progress.title = next((one_line(entry.message.opening, 100) for entry in asks), "")
        return new

    def _tokens(self, part: History) -> int:
        return sum(self.session.archive.tokens(first, first + count) for first, count in part.runs)

    def _refit(self, standing: int, new: list[Entry], history: History, *, search: bool) -> None:
        self.seen = self.seen or self.session.view()
        self.session.history = history
        self.desk_outdated |= refit(self.session, standing, new, search=search)

    def _mark(self, positions: Sequence[int]) -> None:
        session = self.session
        for position in positions:
            ref = session.history.ref(position)
            kind, key = session.archive.mark(ref)
            if kind in ("pinned", "snapshot") and session.shown(ref) != "verbatim" and not session.options.durable:
                self.seen = self.seen or session.view()
                reveal(session, [position])
            if entry := next((entry for entry in reversed(session.entries) if entry.ref == ref), None):
                entry.mark, entry.key = kind, key
                if kind == "snapshot":
                    session.has_snapshots = True
                    (stored,) = session.load(position, position + 1)
                    entry.message, entry.native = stored.message, stored.native

    def _plan(self, refused: int) -> list[FoldLanded]:
        session, progress = self.session, self.progress
        if self.seen is not None:
            self._measure(self.seen, session.view())
        limit = progress.ledger.room()
        if self.params.overflow:
            system = sum(entry.tokens for entry in session.entries if entry.message.role == "system")
            limit = min(limit, system + int(_AFTER_OVERFLOW * (refused - system)))
        moment = Moment(
            outlook=session.outlook(),
            critical=min(progress.ledger.room(CRITICAL), limit),
            limit=limit,
            settled=progress.settled,
            quiet=session.options.settings.policy == "quiet" or progress.account.requests < progress.quiet_until,
            turn_end=bool(self.params.turn_end),
            seen=self.seen,
            desk_outdated=self.desk_outdated,
            has_snapshots=session.has_snapshots,
        )
        with session.minding_desk():
            decision = planner.plan(session.scene(), moment)
        progress.settled, progress.disturbed = decision.settled, False
        return self._land(decision.landing) if decision.landing else []

    def _measure(self, old: Sequence[Piece], new: Sequence[Piece]) -> bool:
        """Whether the new view breaks the cache."""
        progress, same = self.progress, laying.shared_start(old, new)
        progress.tokens = laying.size(new)
        progress.cache.view = self.session.options.tariff.still_cached(progress.cache.view, laying.size(old[:same]))
        return same < len(old)

    def _land(self, landing: Landing) -> list[FoldLanded]:
        session, progress = self.session, self.progress
        progress.landed |= self._measure(session.view(), landing.view)
        for made in landing.made:
            session.archive.add_fold(made.fold, made.notes)
            if made.replaces is not None:
                session.archive.retire_fold(made.replaces)
        landed = {made.fold.id for made in landing.made}
        progress.pending = [pending for pending in progress.pending if pending.id not in landed]
        progress.next_fold, progress.remind_at = landing.next_fold, 0
        session.entries = landing.entries
        session.lay(landing.layout)
        return [
            FoldLanded(
                session_id=session.id,
                fold_id=made.fold.name,
                tier=made.fold.tier,
                topic=well_formed(made.fold.topic),
                summary=well_formed(made.fold.summary),
                range=made.fold.span,
                auto=made.fold.auto,
                reclaimed_tokens=max(made.reclaimed, 0),
            )
            for made in landing.made
        ]
