"""Builds the layout that a landing would leave. Whether to land is the planner's choice."""

from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct, structs

from strata_sidecar.context import excerpts, holding, paging
from strata_sidecar.context import steps as stepping
from strata_sidecar.context.budget import Budget
from strata_sidecar.context.carding import Carder, rewritten
from strata_sidecar.context.desk import Desk
from strata_sidecar.context.furnishing import furnish
from strata_sidecar.context.history import History
from strata_sidecar.context.layout import Layout, Pending, Piece, Rewrite, Text, pieces, shared_start, size
from strata_sidecar.context.model import Meter
from strata_sidecar.context.notes import Notes
from strata_sidecar.context.shelving import Made, Shelver, Source
from strata_sidecar.context.steps import Entry, Step
from strata_sidecar.context.text import rough_tokens

_UNANSWERED = 50


class Scene(Struct, frozen=True):
    """A session as the core sees it."""

    history: History
    entries: Sequence[Entry]
    """The messages that no fold hides."""
    layout: Layout
    pending: Sequence[Pending]
    next_fold: int
    meter: Meter
    budgets: Sequence[Budget]
    durable: bool
    strips_reasoning: bool
    desk: Callable[[], Desk]
    notes: Callable[[int], Notes]


class Landing(Struct, frozen=True):
    layout: Layout
    entries: list[Entry]
    view: list[Piece]
    made: list[Made]
    next_fold: int

    @property
    def tokens(self) -> int:
        return size(self.view)


class Builder:
    def __init__(self, scene: Scene, *, renew: bool = False) -> None:
        """With `renew`, the desk that the view shows has been overtaken by a change of history."""
        self.scene, self.renew = scene, renew
        self.steps = stepping.split(scene.entries)
        self.holds = holding.find(self.steps)

    @cached_property
    def source(self) -> Source:
        scene, desk = self.scene, self.scene.desk()
        desk.observe(self.steps)
        budget = scene.budgets[0]
        file_text = excerpts.rank(desk, budget.price)
        return Source(scene.history, self.steps, scene.layout, desk, scene.meter, budget.words, file_text, scene.notes)

    @cached_property
    def open_loop(self) -> list[Step]:
        """The steps of a tool loop still under way, if stripping their reasoning would make the provider refuse it."""
        if not self.scene.strips_reasoning or not any(step.exchanges for step in self.holds.fresh):
            return []
        loop: list[Step] = []
        for step in reversed(self.steps):
            if not step.exchanges and (step is self.holds.ask or step.role == "assistant"):
                break
            loop.append(step)
        thinks = any(_thinks(entry) for step in loop for entry in step.entries)
        return loop if thinks else []

    def held(self, budget: Budget, pins: Sequence[Step] | None = None) -> set[Step]:
        rules = holding.affordable(self.holds.rules, budget.rules)
        pinned = self.holds.pins if pins is None else pins
        answers = [step for step in [self.holds.answer] if step and step.tokens <= budget.answer]
        return {*self.holds.essential, *self.holds.fixed, *pinned, *answers, *(rule.step for rule in rules)}

    def estimate(self) -> int:
        """About the least that a deep landing would leave, at a fraction of the work."""
        budget, layout = self.scene.budgets[0], self.scene.layout
        held = self.held(budget)
        entries = [entry for step in held for entry in step.entries]
        kept = sum(step.tokens for step in {*self.holds.fresh, *self.holds.fixed})
        kept += sum(shelf.shown.tokens + (shelf.index.tokens if shelf.index else 0) for shelf in layout.shelves)
        kept += sum(rule.tokens for rule in holding.affordable(self.holds.rules, budget.rules))
        files = excerpts.choose(self.source.file_text, budget.files, {entry.ref for entry in entries})
        text = min(sum(rough_tokens(block.text) for block in files), budget.files_beside(kept))
        return kept + budget.verbatim + budget.cards + text * 9 // 10

    def light(self, *, asked: bool, snapshots_from: int) -> Landing:
        """Lands what was asked for and mends what the host has changed, and no more."""
        scene, budget = self.scene, self.scene.budgets[0]
        stale = {entry for entry in self.holds.superseded if entry.position >= snapshots_from}
        already = set(scene.layout.held)
        held = self.held(budget)
        held |= {step for step in self.steps if step.entries[0].ref in already and step.entries[0] not in stale}
        layout = structs.replace(scene.layout, rewrites=self.standing_rewrites(self.holds.pins))
        if not (asked or self.renew):
            return self._finish(layout, held, [], scene.next_fold, None, snapshots_from)
        shelver = self._shelver(budget, self.held(budget))
        shelver.refresh()
        layout = structs.replace(layout, shelves=shelver.shelves)
        return self._finish(layout, self.held(budget), shelver.made, scene.next_fold, budget, snapshots_from)

    def deep(
        self, budget: Budget, pins: Sequence[Step], pages: dict[int, Rewrite], *, fold_fresh: bool = False
    ) -> Landing:
        """Folds and cards all that `budget` has no room for."""
        scene, holds = self.scene, self.holds
        held = self.held(budget, pins)
        spared: set[tuple[int, int | None]] = {
            (rule.entry.ref, rule.index) for rule in holding.affordable(holds.rules, budget.rules)
        }
        spared |= {(entry.ref, None) for step in pins for entry in step.entries if entry.mark == "pinned"}
        layout = structs.replace(scene.layout, rewrites=self.standing_rewrites(pins) | pages)
        gone = self.open_loop or (holds.fresh if fold_fresh else [])
        held -= {step for step in gone if step.role == "assistant" and not step.waiting}
        shelver = self._shelver(budget, held)
        start = max(
            [shelf.end for shelf in shelver.shelves[-1:]] + [step.end for step in gone if step not in held], default=0
        )
        fresh = [step for step in holds.fresh if step in held]
        cut = Carder(layout, scene.meter, budget, spared, durable=scene.durable).cut(self.steps, fresh, held, start)
        shelver.fold_before(max(cut.position, start))
        shelver.climb({pending.id for pending in scene.pending})
        shelver.refresh()
        layout = structs.replace(layout, shelves=shelver.shelves, rewrites=layout.rewrites | cut.rewrites)
        return self._finish(layout, held, shelver.made, shelver.next_id, budget, 0)

    def pages(self, budget: int) -> dict[int, Rewrite]:
        entries = [entry for step in self.holds.essential for entry in step.entries]
        return paging.page(entries, self.scene.layout, budget, self.scene.meter, results_only=self.scene.durable)

    def _shelver(self, budget: Budget, held: set[Step]) -> Shelver:
        shelver = Shelver(self.source, budget, held, self.scene.next_fold)
        for pending in self.scene.pending:
            if (start := self.scene.history.find(pending.runs)) is not None:
                shelver.add(start, start + pending.size, pending)
        return shelver

    def standing_rewrites(self, pins: Sequence[Step]) -> dict[int, Rewrite]:
        """A card gives way when its message is pinned, or is the newest again; and a page, when the whole fits."""
        rewrites = dict(self.scene.layout.rewrites)
        newest = [entry for step in self.holds.essential for entry in step.entries]
        whole_fits = sum(entry.tokens for entry in newest) <= self.scene.budgets[0].room
        wanted = [entry for step in self.holds.fresh for entry in step.entries]
        wanted += [entry for entry in newest if entry.asks]
        wanted += [entry for step in pins for entry in step.entries if entry.mark == "pinned"]
        for entry in () if self.scene.durable else wanted:
            if (rewrite := rewrites.get(entry.ref)) and rewrite.texts and (whole_fits or not rewrite.paged):
                del rewrites[entry.ref]
                if rewrite.stripped:
                    rewrites[entry.ref] = rewritten(entry, None, {}, self.scene.meter, strip=True)
        return rewrites

    def _finish(
        self,
        layout: Layout,
        held: set[Step],
        made: list[Made],
        next_fold: int,
        budget: Budget | None,
        snapshots_from: int,
    ) -> Landing:
        """With a `budget`, the desk is rendered anew and the reminders go."""
        scene = self.scene
        hidden = [step for step in self.steps if step not in held and layout.shelf_at(step.start)]
        gone = set(hidden)
        entries = [entry for step in self.steps if step not in gone for entry in step.entries]
        refs = {entry.ref for entry in entries}
        stale = [entry for entry in self.holds.superseded if entry.position >= snapshots_from]
        notices = layout.notices | {
            entry.ref: self._text("[Strata: an outdated runtime context stood here.]") for entry in stale
        }
        newest = {entry.ref for step in self.holds.fixed for entry in step.entries if not scene.durable}
        layout = structs.replace(
            layout,
            held=[entry.ref for entry in entries if layout.shelf_at(entry.position)],
            rewrites={ref: rewrite for ref, rewrite in layout.rewrites.items() if ref in refs},
            notices={ref: notice for ref, notice in notices.items() if ref in refs and ref not in newest},
            inserts=[
                one
                for one in layout.inserts
                if one.after in refs and (one.kind != "reminder" or scene.durable or not budget)
            ],
            unanswered=[*layout.unanswered, *(call for step in hidden for call in step.waiting)][-_UNANSWERED:],
        )
        if budget:
            layout = furnish(
                self.source,
                layout,
                entries,
                budget,
                self.holds.rules,
                self.holds.fresh,
                durable=scene.durable,
                renew=self.renew,
            )
        return Landing(layout, entries, pieces(layout, entries), made, next_fold)

    def strip(self, landing: Landing, old_view: Sequence[Piece]) -> Landing:
        """Signed reasoning binds all that came before it, so what follows the first change can no longer be sent."""
        same = shared_start(old_view, landing.view)
        untouched = all(piece.kind == "verbatim" for piece in (*old_view, *landing.view))
        if not self.scene.strips_reasoning or same == len(old_view) or untouched:
            return landing
        start = landing.view[same].start if same < len(landing.view) else len(self.scene.history)
        layout = landing.layout
        stripped = {
            entry.ref: rewritten(entry, layout.rewrites.get(entry.ref), {}, self.scene.meter, strip=True)
            for entry in landing.entries
            if entry.position >= start and _thinks(entry)
        }
        layout = structs.replace(layout, rewrites=layout.rewrites | stripped)
        return structs.replace(landing, layout=layout, view=pieces(layout, landing.entries))

    def _text(self, text: str) -> Text:
        return Text.of(text, self.scene.meter)


def _thinks(entry: Entry) -> bool:
    return any(part.kind == "reasoning" and part.signed for part in entry.message.parts)
