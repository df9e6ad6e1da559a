"""The identifiers and paths that a conversation has shown, and how likely each is to be needed again."""

import re
from collections.abc import Iterable

from msgspec import Struct

USED, SAID, DEFINED, SHOWN = 4.0, 2.0, 1.0, 0.5
"""What a sighting weighs: in a call's arguments, in prose, at its definition, or elsewhere in output."""

_WORD = re.compile(r"[\w./@~-]{6,}", re.ASCII)
_FILE = re.compile(r"[\w./@~-]{0,200}\w\w\.[a-z]{1,4}")
_PART = re.compile(r"\w{6,60}", re.ASCII)
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[a-zA-Z\d]_\w|_[a-z]|[a-zA-Z]\d|\d[a-zA-Z]|^\d{6,12}$")
_MOST = 3_000
_HALF_LIFE = 12


class Name(Struct, array_like=True):
    weight: float
    seen: int
    source: str
    """The file that holds it, or what printed it."""

    def score(self, now: int) -> float:
        return float(self.weight**0.8 / (1 + (now - self.seen) / _HALF_LIFE))


def find(text: str) -> list[str]:
    """Words that no one could guess back: file names, and identifiers that are more than one plain word."""
    found: dict[str, None] = {}
    for word in dict.fromkeys(_WORD.findall(text)):
        if word.isalpha() and word[1:].islower():
            continue
        word = word.rstrip(".-")
        if "." in word and is_file(word):
            found[word] = None
        else:
            for part in _PART.findall(word):
                if _CODE_LIKE.search(part):
                    found[part] = None
    return list(found)


def is_file(word: str) -> bool:
    return _FILE.fullmatch(word) is not None


def note(names: dict[str, Name], found: Iterable[str], weight: float, now: int, source: str, *, owns: bool) -> None:
    """`owns` makes this the source of names that already have one."""
    for word in found:
        if name := names.get(word):
            name.weight += weight
            name.seen = now if weight >= DEFINED else (name.seen + now) // 2
            if owns:
                name.source = source
        else:
            names[word] = Name(weight, now, source)


def ranked(names: dict[str, Name], now: int) -> dict[str, Name]:
    """The likeliest first, and no more than are worth remembering."""
    return dict(sorted(names.items(), key=lambda item: -item[1].score(now))[:_MOST])
