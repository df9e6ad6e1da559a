"""A verbatim stretch of text around a match."""

import re

Span = tuple[int, int]

_CLOCK = r"\d\d:\d\d:\d\d[.,]?\d{0,9}"
_LINE_NUMBER = r"^[ \t]{0,8}\d{1,7}[\t→|]"
_DURATION = r"\b\d{1,9}(?:\.\d{1,9})? ?m?s\b"
_INCIDENTAL = re.compile(f"{_CLOCK}|{_LINE_NUMBER}|{_DURATION}", re.M)


def around(text: str, span: Span, size: int) -> Span:
    """At most `size` characters with the match in their middle: whole lines, or failing that whole words."""
    start, stop = span[0], min(span[1], span[0] + size)
    low = max(min(start - (size - (stop - start)) // 2, len(text) - size), 0)
    line_start = text.rfind("\n", max(stop - size, 0), start) + 1
    if low:
        low = text.find("\n", low - 1, start) + 1 or line_start or text.find(" ", low, start) + 1 or low
    high = low + size
    if high >= len(text):
        return low, len(text)
    return low, next((at for mark in "\n " if (at := text.rfind(mark, stop, high + 1)) >= 0), high)


def line_of(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def gist(snippet: str) -> str:
    """Equal for snippets that differ only in spacing, line numbers, clock times and durations."""
    return "".join(_INCIDENTAL.sub("", snippet).split())
