"""The changes that a patch makes to files."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

ENVELOPE = "*** Begin Patch"
_FILE = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)([^\t\r\n]+).*\n?", re.M)
_HUNK = re.compile(r"^@@.*\n", re.M)


class Change(Struct, frozen=True):
    path: str
    kind: Literal["replace", "write", "delete", "unknown"]
    """`unknown` is a change whose outcome the conversation does not show."""
    old: str = ""
    new: str = ""
    everywhere: bool = False


def parse(patch: str) -> Iterator[Change]:
    """Reads an `apply_patch` envelope or a unified diff. Other text yields nothing."""
    if ENVELOPE not in patch and not patch.startswith(("--- ", "diff --git ")):
        return
    pieces = _FILE.split(patch)
    for verb, path, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if verb == "Delete":
            yield Change(path, "delete")
        elif verb == "Add":
            yield Change(path, "write", new=_side(body, "+"))
        else:
            for hunk in filter(str.strip, _HUNK.split(body)):
                old = _side(hunk, " -")
                yield Change(path, "replace", old, _side(hunk, " +")) if old else Change(path, "unknown")


def _side(hunk: str, signs: str) -> str:
    lines = hunk.rstrip("\n").split("\n")
    return "\n".join(line[1:] for line in lines if line[:1] in signs and not line.startswith("--- "))
