"""Which files a shell command prints or changes, as far as its text tells."""

import re

from msgspec import Struct

from strata_sidecar.context.patches import Change

_PATH = r"""["']?(?P<path>[^\s"'|&;<>*$()-][^\s"'|&;<>*$()]*)["']?"""
_SED = r"""sed -n ["']?(?P<first>\d{1,9}),(?:\d+|\$)p["']?"""
_HEAD = r"head(?: -n)?(?: -?\d+)?"
_PRINTS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_SED} {_PATH}",
        rf"(?:cat(?: -n)?|nl(?: -ba)?|{_HEAD}|type|Get-Content) {_PATH}(?: ?\| ?{_HEAD})?",
        rf"(?:cat(?: -n)?|nl(?: -ba)?) {_PATH} ?\| ?{_SED}",
    )
)
_HEREDOC = re.compile(r"""<<-? ?(?P<quote>["']?)(?P<word>\w+)(?P=quote)""")
_REDIRECT = re.compile(rf"(?<![-=<>2&])(?P<append>>>?) ?{_PATH}")
_IN_PLACE = re.compile(
    r"(?:sed|perl)\b.* -\w*i|(?:mv|rm|cp|tee|patch|git (?:checkout|restore|mv|rm))\b"
    r"|.* (?:--write|--fix|-w|format|fmt)\b"
)
_FILE_NAME = re.compile(r"[\w~@./\\:+-]*\w\.[A-Za-z]\w{0,7}")
_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_LONGEST_PIECE = 600


class Read(Struct, frozen=True):
    path: str
    first_line: int = 1


def effects(command: str) -> tuple[tuple[Read, ...], tuple[Change, ...]]:
    """The files printed, if printing files is all that the command does; and the files changed."""
    written, rest = _heredoc(command)
    pieces = [piece.strip()[:_LONGEST_PIECE] for piece in _SEPARATOR.split(rest)]
    pieces = [piece for piece in pieces if piece and not piece.startswith("cd ")]
    reads = [read for piece in pieces if (read := _read(piece))]
    changed = dict.fromkeys(path for piece in pieces for path in _changed(piece))
    changes = (*written, *(Change(path, "unknown") for path in changed))
    return (tuple(reads) if len(reads) == len(pieces) else ()), changes


def _heredoc(command: str) -> tuple[list[Change], str]:
    """The file that a here-document writes, and the command without the document."""
    opening = _HEREDOC.search(command)
    if not opening:
        return [], command
    before, _, line = command[: opening.start()].rpartition("\n")
    after, _, remainder = command[opening.end() :].partition("\n")
    body, _, rest = (remainder + "\n").partition(f"\n{opening['word']}\n")
    *earlier, opener = _SEPARATOR.split(line)
    target = _REDIRECT.search((opener + after)[:_LONGEST_PIECE])
    literal = opening["quote"] or not re.search(r"[$`\\]", body)
    if target and target["append"] == ">" and literal and opener.strip().startswith("cat"):
        return [Change(target["path"], "write", new=body)], "\n".join([before, *earlier, rest])
    return [], "\n".join([before, line + after, rest])


def _read(piece: str) -> Read | None:
    for pattern in _PRINTS:
        if found := pattern.fullmatch(piece):
            return Read(found["path"], int(found.groupdict().get("first", 1)))
    return None


def _changed(piece: str) -> list[str]:
    words = [found["path"] for found in _REDIRECT.finditer(piece)]
    if _IN_PLACE.match(piece):
        words += [word.strip("\"'") for word in piece.split()]
    return [word for word in words if _FILE_NAME.fullmatch(word)]
