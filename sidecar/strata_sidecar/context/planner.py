"""Decides whether to land, and how deeply. All changes to a view go through here, so they break the cache once."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from strata_sidecar.context import steps as stepping
from strata_sidecar.context.economy import Outlook
from strata_sidecar.context.landing import Builder, Landing, Scene
from strata_sidecar.context.layout import Piece, Rewrite, pieces, shared_start, size
from strata_sidecar.context.steps import Step

_LARGE_GAIN = 0.45
_TARGET = 0.92
_LOSS = 5_000
"""The price, in tokens, of the detail that a landing takes out of the view."""
_AGEING = 0.96
"""What a landing would keep shrinks about this much with each step, as the working set cools."""
_TURN_END_DISCOUNT = 0.5
_SNAPSHOT_HORIZON = 12


class Moment(Struct, frozen=True):
    outlook: Outlook
    critical: int
    """The size from which a landing is forced."""
    limit: int
    """The size that the view must not pass."""
    settled: int
    """The size of the last landing tried, less its fresh steps: no new one can do much better."""
    quiet: bool
    turn_end: bool
    seen: Sequence[Piece] | None
    """The view that the provider last saw, if the host has since changed the history or the marks under it."""
    desk_outdated: bool
    has_snapshots: bool


class Decision(Struct, frozen=True):
    landing: Landing | None
    settled: int


def plan(scene: Scene, moment: Moment) -> Decision:
    outlook, layout = moment.outlook, scene.layout
    fresh = sum(
        layout.size(entry) for step in stepping.fresh(stepping.backwards(scene.entries)) for entry in step.entries
    )
    forced = outlook.tokens > moment.limit or _pressed(moment, fresh)
    likely = max(moment.settled, scene.budgets[0].names) + fresh
    folds = sum(shelf.shown.tokens for shelf in layout.shelves)
    settled = moment.settled if outlook.tokens >= moment.critical else int(moment.settled * _AGEING)
    asked = any(pending.due for pending in scene.pending)
    disturbed = moment.seen is not None
    if not (forced or asked or disturbed or moment.has_snapshots or _ripe(moment, likely, folds)):
        return Decision(None, settled)

    builder = Builder(scene, renew=moment.desk_outdated)
    if builder.open_loop and not forced and not disturbed:
        return Decision(None, settled)
    old = moment.seen or pieces(layout, scene.entries)
    light = _light(builder, moment, old, asked and not builder.open_loop)
    if light:
        if builder.open_loop and light.layout.rewrites.keys() - layout.rewrites.keys():
            return Decision(builder.strip(_fitting(builder, moment), old), 0)
        moment = _after(moment, light, old)
        forced, settled = forced or light.tokens > moment.limit, min(settled, light.tokens)
    if not forced:
        if builder.open_loop or not _ripe(moment, likely, folds):
            return Decision(light, settled)
        if not _ripe(moment, likely := builder.estimate(), folds):
            return Decision(light, likely - fresh)
    deep = builder.strip(_fitting(builder, moment), old)
    pays = deep.tokens < moment.outlook.tokens if forced else _ripe(moment, deep.tokens, _unchanged(old, deep))
    return Decision(deep if pays else light, max(deep.tokens - fresh, 0))


def _pressed(moment: Moment, fresh: int) -> bool:
    """Past the critical size, cost is no object. But a landing that would stay past it must free a good deal."""
    tokens, after = moment.outlook.tokens, moment.settled + fresh
    return tokens >= moment.critical and (after < moment.critical or tokens - after > _LARGE_GAIN * moment.limit)


def _ripe(moment: Moment, tokens: int, unchanged: int) -> bool:
    """A turn's end is a cheap place to lose detail, so the wait is cut short there."""
    growth = moment.outlook.growth * (_TURN_END_DISCOUNT if moment.turn_end else 1)
    return not moment.quiet and structs.replace(moment.outlook, growth=growth).ripe(tokens, unchanged, _LOSS)


def _after(moment: Moment, landing: Landing, old: Sequence[Piece]) -> Moment:
    """Once one change has broken the cache, others can join it for little."""
    cached = moment.outlook.tariff.still_cached(moment.outlook.cached, _unchanged(old, landing))
    return structs.replace(moment, outlook=structs.replace(moment.outlook, tokens=landing.tokens, cached=cached))


def _unchanged(old: Sequence[Piece], landing: Landing) -> int:
    return size(old[: shared_start(old, landing.view)])


def _light(builder: Builder, moment: Moment, old: Sequence[Piece], asked: bool) -> Landing | None:
    """A landing that folds nothing of its own accord, if there is a reason for one."""
    scene, outlook, end = builder.scene, moment.outlook, len(builder.scene.history)
    stale = [entry for entry in builder.holds.superseded if entry.ref not in scene.layout.notices]
    if asked or moment.seen is not None:
        landing = builder.light(snapshots_from=end, asked=asked)
        same = shared_start(old, landing.view)
        if stale and (same < len(old) or not outlook.cached):
            landing = builder.light(snapshots_from=old[same].start if outlook.cached else 0, asked=asked)
        return builder.strip(landing, old)
    if stale and not moment.quiet:
        landing = builder.strip(builder.light(asked=False, snapshots_from=0), old)
        if outlook.payback(landing.tokens, _unchanged(old, landing)) <= _SNAPSHOT_HORIZON:
            return landing
    return None


def _fitting(builder: Builder, moment: Moment) -> Landing:
    """The most generous landing that fits and leaves room to grow, or failing that the smallest."""
    holds = builder.holds
    standing = {*holds.fixed, *holds.pins, *([holds.ask] if holds.ask else [])}
    tried = []
    for landing in _attempts(builder, moment):
        kept, fresh = _shown(landing, standing), _shown(landing, set(holds.fresh) - standing)
        room = max(moment.critical - kept, (moment.limit - kept) // 2)
        if landing.tokens <= moment.limit and landing.tokens - kept - fresh <= _TARGET * room:
            return landing
        tried.append(landing)
    return min(tried, key=lambda landing: landing.tokens)


def _shown(landing: Landing, steps: set[Step]) -> int:
    entries = {entry for step in steps for entry in step.entries}
    return sum(landing.layout.size(entry) for entry in landing.entries if entry in entries)


def _attempts(builder: Builder, moment: Moment) -> Iterator[Landing]:
    scene, holds = builder.scene, builder.holds
    fixed = sum(step.tokens for step in set(holds.fixed) - set(holds.essential))
    rewrites = builder.standing_rewrites(holds.pins)
    essential = sum(rewrites.get(entry.ref, entry).tokens for step in holds.fresh for entry in step.entries)
    if holds.ask and holds.ask not in holds.fresh:  # results that share its step can be cards
        asked = [entry for entry in holds.ask.entries if entry.asks]
        essential += sum(
            scene.meter.text(entry.message.text) if holds.ask.exchanges else rewrites.get(entry.ref, entry).tokens
            for entry in asked
        )
    room = max(moment.limit - fixed, 0)
    pages: dict[int, Rewrite] = {} if essential <= room else builder.pages(min(room, moment.critical) // 2)
    for budget in scene.budgets:
        yield builder.deep(budget, holds.pins, pages)
    least, pins = scene.budgets[-1], holds.pins
    while pins:
        pins = pins[len(pins) // 8 + 1 :]
        yield builder.deep(least, pins, pages)
    for share in (2, 8, room + 1):
        pages = builder.pages(room // share)
        yield builder.deep(least, pins, pages)
    yield builder.deep(least, pins, pages, fold_fresh=True)
