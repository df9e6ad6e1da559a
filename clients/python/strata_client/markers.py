"""Anthropic's cache markers. A request may have four, and a prefix is cached only up to one."""

from collections.abc import Iterable, Iterator
from typing import Any

from strata_client.values import field, plain

MAX_MARKERS = 4
_MARKABLE = frozenset({"text", "image", "document", "search_result", "tool_use", "tool_result"})

_Place = tuple[int, int]
"""A message of the view, and a block of that message."""


def place_markers(view: list[Any], ends: Iterable[int], allowed: int) -> None:
    """Marks the last possible block before each of `ends`, while the view holds fewer than `allowed` markers.

    A message that gets one is replaced in `view` by a copy.
    """
    held = list(_markers(view))
    for end in ends:
        if len(held) >= allowed:
            return
        place = _last_markable(view, end)
        if place is None or any(place == taken for taken, _ in held):
            continue
        # Longer lifetimes must come first, so ours lives as long as any after it.
        lasting = any(taken > place and field(marker, "ttl") == "1h" for taken, marker in held)
        marker = {"type": "ephemeral", "ttl": "1h"} if lasting else {"type": "ephemeral"}
        message = view[place[0]] = plain(view[place[0]])
        message["content"] = list(_blocks(message))
        message["content"][place[1]]["cache_control"] = marker
        held.append((place, marker))


def _blocks(message: Any) -> Any:
    content = field(message, "content") or ()
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _markers(view: list[Any]) -> Iterator[tuple[_Place, Any]]:
    for at, message in enumerate(view):
        for index, block in enumerate(_blocks(message)):
            for marker in _markers_within(block):
                yield (at, index), marker


def _markers_within(block: Any) -> Iterator[Any]:
    if marker := field(block, "cache_control"):
        yield marker
    if field(block, "type") in ("tool_result", "search_result", "document", "content"):
        for inner in (field(block, "content"), field(block, "source")):
            if inner and not isinstance(inner, str):
                for part in inner if isinstance(inner, list | tuple) else [inner]:
                    yield from _markers_within(part)


def _last_markable(view: list[Any], end: int) -> _Place | None:
    for at in reversed(range(min(end, len(view)))):
        if field(view[at], "role") in ("user", "assistant"):
            for index, block in reversed(list(enumerate(_blocks(view[at])))):
                if field(block, "type") in _MARKABLE and field(block, "text") != "":
                    return at, index
    return None
