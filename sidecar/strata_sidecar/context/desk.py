"""What the agent has open: its plan, errors, jobs, files and names. Kept by rule, and never left to a summary."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from strata_sidecar.context import claims, names, paths
from strata_sidecar.context.holding import opens_as_rules
from strata_sidecar.context.names import Name
from strata_sidecar.context.output import error_lines, file_lines, verdict
from strata_sidecar.context.shell import only_looks
from strata_sidecar.context.steps import Entry, Exchange, Step
from strata_sidecar.context.text import one_line
from strata_sidecar.context.working_set import File

T = TypeVar("T")

RECENT_MESSAGES = 600
"""Files and names are taken from no further back than this."""

_FILES, _FILES_WITH_TEXT, _ERRORS, _JOBS, _VALUES, _MENTIONS = 80, 24, 4, 6, 1_500, 60
_LONGEST_FILE = 150_000
_SCANNED = 60_000
_KEY = re.compile(r'"\w{1,40}":')
_TASKS = 200
_TASK = re.compile(r"\[([^]]*)\] #(\S+) ")
_NUMBER = re.compile(r"\d+")
_FILTERS = re.compile(r"\s*(?:2>&1|\|(?!\|)).*", re.S)


class Item(Struct, frozen=True, array_like=True):
    ref: int
    seen: int
    text: str
    whole: bool = True
    """Whether the message with that ref shows all of it."""


class Desk(Struct):
    upto: int = 0
    """The position before which all has been taken in."""
    now: int = 0
    """The model's steps so far."""
    turn: int = 0
    """When the user last spoke."""
    editing: float = 0.15
    """The share of recent steps that changed a file."""
    request: Item | None = None
    plan: Item | None = None
    errors: dict[str, Item] = {}
    """By the command that failed and has not passed since."""
    jobs: dict[str, Item] = {}
    files: dict[str, File] = {}
    names: dict[str, Name] = {}
    mentions: dict[str, int] = {}
    """When each name was last spoken of, searched for or named by an error."""
    values: claims.Latest = {}

    def observe(self, steps: Sequence[Step]) -> None:
        """Takes in the steps that are new, but for a last one that still waits for results."""
        new = [step for step in steps if step.start >= self.upto]
        if new and new[-1].waiting:
            new.pop()
        for step in new:
            self.now += step.role == "assistant"
            if step.exchanges:
                self.editing += (any(one.action.changes for one in step.exchanges) - self.editing) / 25
            recent = step.start >= new[-1].end - RECENT_MESSAGES
            for entry in step.entries:
                self._hear(entry, recent)
            for exchange in step.exchanges:
                self._watch(exchange, recent)
            self.upto = step.end
        self._forget()

    def _hear(self, entry: Entry, recent: bool) -> None:
        text = entry.message.text
        if not text or entry.mark == "snapshot" or entry.message.role == "system":
            return
        if entry.asks:
            self.turn = self.now
        if entry.asks and (len(text) > 40 or not self.request) and not opens_as_rules(text):
            self.request = Item(entry.ref, self.now, one_line(text, 200))
        if entry.asks or entry.message.role == "assistant":
            claims.learn(self.values, claims.find(text, entry.ref, "user" if entry.asks else "assistant"))
        if recent:
            found = names.find(text[:_SCANNED])
            names.note(self.names, found, names.SAID, self.now, "", owns=False)
            self._mention(found)

    def _mention(self, found: Iterable[str]) -> None:
        for word in islice(found, _MENTIONS):
            _renew(self.mentions, word, self.now)

    def _watch(self, exchange: Exchange, recent: bool) -> None:
        action, call, result = exchange.action, exchange.call, exchange.result
        if not call or not result or action.kind == "strata":
            return
        if action.kind == "plan" and not exchange.failed:
            self._revise_plan(exchange, call.entry.ref)
        self._track_run(exchange, result.entry.ref, result.part.failed)
        if not recent:
            return
        body, source = exchange.output.body, f"m{result.entry.ref}, {one_line(action.tool, 20)}"
        failed = exchange.failed
        for change in () if failed and action.kind == "change" else action.changes:
            source, file = self._file(change.path)
            file.change(change, call.entry.ref, self.now)
            if failed:
                file.blocks = []
        for read in () if failed else action.reads:
            source, file = self._file(read.path)
            file.read, file.touched = result.entry.ref, self.now
            if len(action.reads) == 1 and len(body) < _LONGEST_FILE:
                first, lines = file_lines(body)
                file.show(first or read.first_line, lines, result.entry.ref, self.now)
        self._take_names(exchange, source, in_file=source in self.files)

    def _revise_plan(self, exchange: Exchange, ref: int) -> None:
        """A plan is written whole, or a task at a time. A new task's id is in the reply."""
        task, items = exchange.action.task, list(exchange.action.plan)
        if task:
            items = [item for item in self.plan.text.split("\n") if _TASK.match(item)] if self.plan else []
            if task.subject and not task.id:
                number = _NUMBER.search(exchange.output.body[:200])
                items.append(f"[{task.status or 'open'}] #{number[0] if number else len(items) + 1} {task.subject}")
            for at, item in enumerate(items):
                if (found := _TASK.match(item)) and found[2] == task.id:
                    items[at] = f"[{task.status or found[1]}] #{task.id} {task.subject or item[found.end() :]}"
        self.plan = Item(ref, self.now, "\n".join(items[-_TASKS:]), whole=not task) if items else None

    def _take_names(self, exchange: Exchange, source: str, in_file: bool) -> None:
        action, body = exchange.action, exchange.output.body[:_SCANNED]
        written = "\n".join(change.old + "\n" + change.new for change in action.changes)
        used = names.find(written or _KEY.sub("", exchange.call.part.text[:_SCANNED] if exchange.call else ""))
        names.note(self.names, used, names.USED, self.now, source, owns=bool(written))
        if not written:
            self._mention(used)
        shown = names.find(body)
        names.note(self.names, shown, names.among(len(shown)), self.now, source, owns=in_file)

    def _track_run(self, exchange: Exchange, ref: int, flagged: bool) -> None:
        action, output = exchange.action, exchange.output
        for job in [
            job for job in self.jobs if job != output.running and exchange.call and job in exchange.call.part.text
        ]:
            del self.jobs[job]
        if output.running and output.running not in self.jobs:
            self.jobs[output.running] = Item(ref, self.now, action.label)
        if action.kind != "shell" or only_looks(action.command) or output.running:
            return
        command = _FILTERS.sub("", action.command.rpartition("&&")[2])
        key = one_line(command, 100)
        if verdict(output, flagged) != "failed":
            for other in [other for other in self.errors if other.startswith(key)]:
                del self.errors[other]
        elif lines := error_lines(output.body, 3):
            text = "\n".join(f"  {one_line(line, 200)}" for line in lines)
            _renew(self.errors, key, Item(ref, self.now, text))
            self._mention(names.find(text))

    def _file(self, path: str) -> tuple[str, File]:
        path = paths.resolve(path, self.files)
        _renew(self.files, path, self.files.get(path) or File())
        return path, self.files[path]

    def _forget(self) -> None:
        self.files = _last(self.files, _FILES)
        with_text = sorted(self.files.values(), key=lambda file: -file.touched - 30 * (file.edited is not None))
        for file in with_text[_FILES_WITH_TEXT:]:
            file.blocks = []
        self.errors, self.jobs = _last(self.errors, _ERRORS), _last(self.jobs, _JOBS)
        self.values, self.mentions = _last(self.values, _VALUES), _last(self.mentions, _MENTIONS)
        self.names = names.ranked(self.names, self.now)


def _renew(table: dict[str, T], key: str, value: T) -> None:
    """Tables are kept oldest first."""
    table.pop(key, None)
    table[key] = value


def _last(table: dict[str, T], count: int) -> dict[str, T]:
    return table if len(table) <= count else dict(list(table.items())[-count:])
