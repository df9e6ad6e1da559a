"""`compress`: checks a range at once, and leaves its fold to land in a later sync."""

from collections import Counter

from msgspec import structs

from strata_protocol.tools import CompressResult
from strata_sidecar.context import layout as laying
from strata_sidecar.context.fold import Fold
from strata_sidecar.context.landing import Builder
from strata_sidecar.context.layout import Pending
from strata_sidecar.context.shelving import Made
from strata_sidecar.context.text import frame
from strata_sidecar.session import Session
from strata_sidecar.tools.base import Call, Mistake, Tool
from strata_sidecar.tools.compress_arguments import USAGE, Asked, End, read_ranges

_QUOTED_LINES = 3


def _run(call: Call) -> CompressResult:
    session, progress = call.session, call.session.progress
    builder = Builder(session.scene())
    new: list[Pending] = []
    notes: dict[int, str] = {}
    spans: list[tuple[int, int]] = []
    for number, asked in enumerate(read_ranges(call.arguments), progress.next_fold):
        wanted = _position(session, asked.start)[0], _position(session, asked.end)[1]
        start, end = _snapped(builder, asked, *wanted, spans)
        if any(start < other_end and other_start < end for other_start, other_end in spans):
            raise Mistake(f"{asked.start}-{asked.end} overlaps another range of this call. Nothing was folded.")
        spans.append((start, end))
        new.append(Pending(number, session.history.slice(start, end).runs, asked.topic, asked.summary))
        notes[number] = (
            ""
            if (start, end) == wanted
            else f" (moved from {asked.start}-{asked.end} to whole steps that can be folded)"
        )
    queue = [*(one for one in progress.pending if _stands(session, one, spans)), *new]
    builder.scene = structs.replace(builder.scene, pending=queue)
    with session.minding_desk():
        landing = builder.light(asked=True, snapshots_from=len(session.history))
    made = {one.fold.id: one for one in landing.made}
    for one in new:
        _require_gain(made[one.id])
    view = session.view()
    after = progress.tokens - sum(one.reclaimed for one in landing.made)
    payback = session.outlook().payback(after, laying.size(view[: laying.shared_start(view, landing.view)]))
    waiting = _reason_to_wait(call, builder, payback)
    progress.pending = [
        structs.replace(
            one,
            tier=fold.tier,
            topic=fold.topic,
            original_tokens=fold.original_tokens,
            waiting=waiting if one in new else waiting and one.waiting,
            due=one.due or not waiting or call.force,
        )
        for one in queue
        for fold in [made[one.id].fold]
    ]
    progress.next_fold += len(new)
    first = (
        f"Deferred, not folded yet: {waiting}. Do not send it again."
        if waiting
        else "Accepted: it lands before your next step."
    )
    lines = [first, *(_describe(made[one.id], notes[one.id]) for one in new)]
    return CompressResult(
        "\n".join(lines), status="deferred" if waiting else "accepted", folds=[f"f{one.id}" for one in new]
    )


def _position(session: Session, end: End) -> tuple[int, int]:
    """The positions that a ref or a fold stands for."""
    if end.fold:
        fold = session.archive.fold(end.number)
        start, size = (session.history.find(fold.runs), fold.size) if fold else (None, 0)
    else:
        start, size = session.history.position(end.number), 1
    if start is None:
        length = len(session.history)
        known = f" It runs from m{session.history.ref(0)} to m{session.history.ref(length - 1)}." if length else ""
        raise Mistake(f"{end} is not in this conversation now.{known} {USAGE}")
    return start, start + size


def _snapped(builder: Builder, asked: Asked, start: int, end: int, taken: list[tuple[int, int]]) -> tuple[int, int]:
    """Out to whole steps; in from a fold that is only partly covered, and from what stays in the view by rule."""
    layout, name = builder.scene.layout, f"{asked.start}-{asked.end}"
    if start >= end:
        raise Mistake(f"{name} ends before it starts. {USAGE}")
    held = builder.held(builder.scene.budgets[0])
    newest = min((step.start for step in builder.holds.fresh), default=0)
    units = [(shelf.start, shelf.end) for shelf in layout.shelves if start <= shelf.start and shelf.end <= end]
    units += [
        (step.start, step.end)
        for step in builder.steps
        if step.start < min(end, newest) and start < step.end and step not in held and not layout.shelf_at(step.start)
        if start <= step.start or not any(step.end == other_end for _, other_end in taken)
    ]
    if units:
        return min(units)[0], max(units)[1]
    if shelf := layout.shelf_at(start):
        raise Mistake(
            f"{name} is already folded, in {shelf.fold.name}. Nothing was done, and there is no need to try again."
        )
    raise Mistake(f"{name} holds only what stays in view: the newest step and request, pins and rules. {USAGE}")


def _stands(session: Session, pending: Pending, spans: list[tuple[int, int]]) -> bool:
    """A waiting fold gives way to a new range that holds more than it."""
    first = session.history.find(pending.runs) or 0
    last = first + pending.size
    for start, end in spans:
        if start <= first and last <= end and end - start > pending.size:
            return False
        if start < last and first < end:
            raise Mistake(
                f"That overlaps f{pending.id}, which is already waiting to land. There is no need to send it again."
            )
    return True


def _require_gain(made: Made) -> None:
    """A summary that takes an automatic one's place may be the longer, but not longer than the originals."""
    fold = made.fold
    gain = made.reclaimed if made.replaces is None else fold.original_tokens - made.tokens
    if gain <= 0:
        raise Mistake(
            f"Folding {_span(fold)} would free nothing: with the user's words kept, the summary"
            " is no smaller than what is shown now. Nothing was folded. Choose a larger range, or leave it."
        )


def _reason_to_wait(call: Call, builder: Builder, payback: float) -> str:
    session = call.session
    if builder.open_loop:
        return "this model's reasoning cannot be cut inside a tool loop, so it lands after your answer"
    if call.force or session.pressure().stage == "critical":
        return ""
    if session.options.settings.policy == "quiet":
        return "nothing changes until the window is 75% full"
    if payback > session.outlook().horizon:
        return "alone it would cost more in cache misses than it saves, so it lands with the next larger change"
    return ""


def _span(fold: Fold) -> str:
    return f"m{fold.first_ref}-m{fold.last_ref}"


def _describe(made: Made, note: str) -> str:
    fold, rendered = made.fold, made.rendered
    text = f"{fold.name}, tier {fold.tier}: {_span(fold)}{note}, {fold.original_tokens:,} tokens as {made.tokens:,}."
    authors = Counter(line.author for line in rendered.evidence)
    added = [f"{count} evidence lines from the {author}" for author, count in authors.items()]
    if spoken := len({line.ref for line in rendered.words}):
        added.insert(0, f"the user's words from {spoken} messages")
    text += f" Added to your summary: {', '.join(added)}." if added else " Nothing was added to your summary."
    if fold.held:
        text += f" Staying in view by rule: {', '.join(f'm{ref}' for ref in fold.held[:12])}."
    if strongest := sorted(rendered.evidence, key=lambda line: -line.score)[:_QUOTED_LINES]:
        text += "\n" + frame(
            "some of the evidence", "\n".join(f"m{line.ref} {line.author}: {line.text}" for line in strongest)
        )
    return text


_TEXT = {"type": "string"}
_RANGE = {"start": _TEXT, "end": _TEXT, "summary": _TEXT, "topic": _TEXT}
TOOL = Tool(
    "compress",
    "Fold finished ranges (inclusive refs such as m3, or folds such as f2) into your summary: goal, decisions and why,"
    " files changed, exact values, what is open. The user's words are kept for you.",
    {
        "type": "object",
        "properties": {
            "ranges": {
                "type": "array",
                "items": {"type": "object", "properties": _RANGE, "required": ["start", "end", "summary"]},
            }
        },
        "required": ["ranges"],
    },
    CompressResult,
    _run,
    writes=True,
)
