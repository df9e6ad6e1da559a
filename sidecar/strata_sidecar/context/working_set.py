"""The current text of files, as far as the conversation has shown it, in blocks that remember when they mattered."""

from collections.abc import Iterator

from msgspec import Struct, structs

from strata_sidecar.context.patches import Change

_BLOCK_LINES = (6, 16)
_DISTINCTIVE = 20


class Block(Struct, array_like=True):
    text: str
    line: int | None
    """Its first line's number. None for text known only from an edit, whose place is not known."""
    source: int
    """The ref of the message that showed it last, or -1 if no single one shows it as it is now."""
    seen: int
    """When it was last read or written. Times count the model's steps."""
    among: int
    """How many lines were read or written with it: the fewer, the more it was meant."""
    edited: int | None = None

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1

    def precedes(self, other: "Block") -> bool:
        return self.line is not None and self.line + self.lines == other.line


class File(Struct):
    touched: int = 0
    read: int | None = None
    """The ref of its last read."""
    changed: int | None = None
    edited: int | None = None
    """When it was last changed."""
    edits: int = 0
    numbered: bool = True
    """False once a change in an unknown place may have moved its lines."""
    blocks: list[Block] = []

    def show(self, first: int, lines: list[str], ref: int, now: int) -> None:
        """Takes in a read."""
        text, end = "\n".join(lines), first + len(lines)
        edited = {block.text: block.edited for block in self.blocks if block.edited is not None}
        kept = [part for block in self.blocks for part in _outside(block, first, end, text, self.numbered)]
        new = _blocks(lines, first, ref, now)
        for block in new:
            block.edited = edited.get(block.text)
        if not self.numbered:
            kept = [Block(run_text(run), None, *structs.astuple(run[0])[2:]) for run in runs(kept) if len(run) < 4]
        self.blocks = sorted(kept + new, key=lambda block: block.line or 0)
        self.numbered, self.read, self.touched = True, ref, now

    def change(self, change: Change, ref: int, now: int) -> None:
        self.changed, self.edited, self.touched = ref, now, now
        self.edits += 1
        if change.kind == "replace":
            self._replace(change, now)
        else:
            self.numbered = True
            self.blocks = _blocks(change.new.split("\n"), 1, ref, now) if change.kind == "write" else []

    def _replace(self, change: Change, now: int) -> None:
        found = False
        for run in reversed(list(runs(self.blocks))):
            text = run_text(run)
            at = text.rfind(change.old) if change.everywhere else text.find(change.old)
            if at >= 0:
                start = text.find(change.old)
                self._splice(run, text.count("\n", 0, start), text.count("\n", 0, at + len(change.old)), change, now)
                found = True
                if not change.everywhere:
                    return
        moved = change.old.count("\n") != change.new.count("\n")
        if not found:
            telling = [line for line in map(str.strip, change.old.split("\n")) if len(line) >= _DISTINCTIVE]
            edges = {*telling[:2], *telling[-2:], *([] if telling else change.old.split("\n"))} - {""}
            self.blocks = [block for block in self.blocks if not any(line in block.text for line in edges)]
            self.blocks.append(Block(change.new, None, -1, now, change.new.count("\n") + 1, now))
        self.numbered &= not moved

    def _splice(self, run: list[Block], first: int, last: int, change: Change, now: int) -> None:
        """Rewrites the blocks of `run` that hold its lines `first` to `last`, counted from 0."""
        touched, line = [], 0
        for block in run:
            if line <= last and first < line + block.lines:
                touched.append(block)
            line += block.lines
        old = run_text(touched)
        text = old.replace(change.old, change.new, -1 if change.everywhere else 1)
        start, shift = touched[0].line, text.count("\n") - old.count("\n")
        if start is None:
            new = [Block(text, None, -1, now, text.count("\n") + 1)]
            self.numbered &= not shift
        else:
            new = _blocks(text.split("\n"), start, -1, now)
        for block in new:
            block.edited = now
        at = next(at for at, block in enumerate(self.blocks) if block is touched[0])
        for block in self.blocks[at + len(touched) :]:
            if block.line is not None and start is not None:
                block.line += shift
        self.blocks[at : at + len(touched)] = new


def runs(blocks: list[Block]) -> Iterator[list[Block]]:
    """The stretches of contiguous text."""
    run: list[Block] = []
    for block in blocks:
        if run and not run[-1].precedes(block):
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def run_text(run: list[Block]) -> str:
    return "\n".join(block.text for block in run)


def _blocks(lines: list[str], first: int, ref: int, now: int) -> list[Block]:
    """Cut at blank lines where there are any."""
    found, start = [], 0
    while start < len(lines):
        try:
            end = lines.index("", start + _BLOCK_LINES[0], start + _BLOCK_LINES[1]) + 1
        except ValueError:
            end = start + _BLOCK_LINES[1]
        found.append(Block("\n".join(lines[start:end]), first + start, ref, now, len(lines)))
        start = end
    return found


def _outside(block: Block, first: int, end: int, text: str, numbered: bool) -> Iterator[Block]:
    """What a read of the lines from `first` up to `end`, which gave `text`, leaves of a block."""
    if block.line is None or not numbered:
        if block.text not in text and (block.line is None or not first <= block.line < end):
            yield block
    elif block.line >= end or block.line + block.lines <= first:
        yield block
    else:
        lines = block.text.split("\n")
        if block.line < first:
            yield structs.replace(block, text="\n".join(lines[: first - block.line]))
        if block.line + len(lines) > end:
            yield structs.replace(block, text="\n".join(lines[end - block.line :]), line=end)
