"""Digests of logs, tracebacks and any other text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from strata_sidecar.context import diagnostics
from strata_sidecar.context.cards.digest import Digest

_EDGE = 12
_MOST_ERRORS = 20
_WORD = re.compile(r"\w")
_FRAME = re.compile(r'\s+File ".*", line \d')
_PLACE = re.compile(r"\s*(?:--> |❯ |at (?!.*(?:node:|node_modules)))\S.*:\d")
_DETAIL = re.compile(r"\s*(?:Expected|Received|expected|actual|left|right)\b.{0,12}:|\s+\S+_test\.go:\d+: ")
_CONTINUED = re.compile(r".*(?::$|panicked at)|\s*● ")


def digest_log(lines: Sequence[str], failed: bool, command: bool) -> Digest:
    """A failure keeps its summary, its errors and its end. Other text keeps both ends."""
    errors = [index for index, _ in diagnostics.errors("\n".join(lines))] if failed or command else []
    last = _worded(lines, range(len(lines) - 1, -1, -1), 2 * _EDGE)
    first = _worded(lines, range(len(lines)), _EDGE)
    summaries = [index for index in last if command and index not in errors and _sums_up(lines[index])]
    summaries += [index for index in last if index in errors and _is_count(lines[index])]
    explained = [line for index in errors[:_MOST_ERRORS] for line in (index, *_explanation(lines, index))]
    if failed:
        quotes = [*explained[:1], *summaries[:3], *explained, *(last[:2] if errors else _in_turn(last, first[:3]))]
    elif summaries:
        quotes = [*summaries[:3], *errors[:2]]
    else:
        quotes = [*errors[:2], *(_in_turn(first, last[:3]) if command else first)]
    return Digest(_kind(lines, errors, summaries), quotes=quotes, errors=frozenset(errors))


def _kind(lines: Sequence[str], errors: list[int], summaries: list[int]) -> str:
    if summaries:
        return "log"
    return "traceback" if any(lines[index].startswith("Traceback") for index in errors) else "output"


def _sums_up(line: str) -> bool:
    return diagnostics.sums_up_success(line[:300]) or _is_count(line)


def _is_count(line: str) -> bool:
    return diagnostics.sums_up_failure(line[:300]) and "error TS" not in line


def _worded(lines: Sequence[str], indexes: range, limit: int) -> list[int]:
    return list(islice((index for index in indexes if _WORD.search(lines[index])), limit))


def _in_turn(first: list[int], second: list[int]) -> list[int]:
    return [index for index in chain.from_iterable(zip_longest(first, second)) if index is not None]


def _explanation(lines: Sequence[str], error: int) -> Iterator[int]:
    """The lines near an error that say where it arose, or what was expected."""
    before = range(error - 1, max(error - 5, -1), -1)
    yield from islice((index for index in before if _FRAME.match(lines[index][:300])), 1)
    after = _worded(lines, range(error + 1, min(error + 9, len(lines))), 8)
    if _CONTINUED.match(lines[error][:300]) and not lines[error].startswith("Traceback"):
        yield from after[:1]
    yield from islice((index for index in after if _DETAIL.match(lines[index][:300])), 2)
    yield from islice((index for index in after if _PLACE.match(lines[index][:300])), 1)
