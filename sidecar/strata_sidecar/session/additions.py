"""Changes at the very end of the view, which cost no cache miss and so need no landing."""

from collections.abc import Sequence

from msgspec import structs

from strata_protocol.tools import Foldable
from strata_sidecar.context import ranges
from strata_sidecar.context import steps as stepping
from strata_sidecar.context.governor import CRITICAL
from strata_sidecar.context.landing import Builder
from strata_sidecar.context.layout import Insert, Text
from strata_sidecar.context.steps import Entry
from strata_sidecar.context.text import frame
from strata_sidecar.session.session import Session

_REMINDER_GROWTH = 24_000
_REMINDER_RETRY = 2_000


def foldable(session: Session) -> list[Foldable]:
    scene = session.scene()
    builder = Builder(scene)
    spans = [(session.history.find(pending.runs), pending) for pending in scene.pending]
    taken = {at for start, pending in spans if start is not None for at in range(start, start + pending.size)}
    return ranges.foldable(builder.steps, builder.held(scene.budgets[0]), scene.layout, taken)


def can_append(session: Session) -> bool:
    """Only where the model is about to speak, and no call waits for its result."""
    last = session.entries[-1] if session.entries else None
    if not last or last.position != len(session.history) - 1 or last.message.role not in ("user", "tool"):
        return False
    return not next(stepping.backwards(session.entries)).waiting


def append(session: Session, insert: Insert) -> None:
    if session.progress.tokens + insert.shown.tokens <= session.progress.ledger.room():
        session.lay(structs.replace(session.layout, inserts=[*session.layout.inserts, insert]))


def remind(session: Session) -> None:
    """At most one reminder stands in the view. It goes at the next landing."""
    progress, settings = session.progress, session.options.settings
    pressure = session.pressure()
    grown = progress.tokens - progress.settled >= min(_REMINDER_GROWTH, progress.ledger.room(CRITICAL) * 2 // 3)
    due = pressure.stage == "critical" if settings.policy == "quiet" else grown or pressure.stage != "normal"
    standing = any(insert.kind == "reminder" for insert in session.layout.inserts)
    if not due or standing or progress.landed or progress.tokens < progress.remind_at or not can_append(session):
        return
    progress.remind_at = progress.tokens + _REMINDER_RETRY
    if found := foldable(session):
        text = ranges.reminder(found, pressure.ratio, settings.reminder)
        append(session, Insert(session.entries[-1].ref, "reminder", Text.of(text, session.counter)))


def answer_folded_calls(session: Session, new: Sequence[Entry]) -> None:
    """A result that arrives after its call was folded would be an orphan, so it is shown as text."""
    layout = session.layout
    late = [
        entry
        for entry in new
        if entry.message.parts
        and all(part.kind == "result" and part.call_id in layout.unanswered for part in entry.message.parts)
    ]
    if not late:
        return
    notices = dict(layout.notices)
    for step in stepping.split(session.entries):
        for entry in late:
            orphan = not any(
                one.call for one in step.exchanges if not one.result or one.result.entry.position >= entry.position
            )
            if entry in step.entries and orphan:
                body = "\n".join(part.text for part in entry.message.parts)
                text = f"[Strata: a folded call has been answered.]\n{frame(f'm{entry.ref}: tool output', body)}"
                notices[entry.ref] = Text.of(text, session.counter)
    session.lay(structs.replace(layout, notices=notices))
