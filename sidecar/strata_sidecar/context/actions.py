"""What a tool call does, told from the shape of its arguments and not from one harness's names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from strata_protocol.codec import decode
from strata_sidecar.context import patches, shell
from strata_sidecar.context.patches import Change
from strata_sidecar.context.shell import Read
from strata_sidecar.context.text import one_line

ActionKind = Literal["read", "change", "shell", "search", "list", "plan", "skill", "strata", "other"]
OWN_TOOLS = ("compress", "decompress", "search_context", "strata_status", "budget")

_PATH = ("filepath", "path", "file", "filename", "targetfile", "absolutepath", "notebookpath")
_OLD = ("oldstring", "oldtext", "oldstr", "old", "search", "find")
_NEW = ("newstring", "newtext", "newstr", "new", "replace", "replacement")
_CONTENT = ("content", "contents", "filetext", "text")
_COMMAND = ("command", "cmd", "script", "commandline")
_PATTERN = ("pattern", "regex", "query", "glob", "globpattern")
_PLAN = ("todos", "plan", "tasks", "steps", "todolist")
_FIRST_LINE = ("offset", "startline", "linestart", "start")
_READ_KEYS = {*_PATH, *_FIRST_LINE, "limit", "endline", "lineend", "end", "viewrange", "command", "encoding"}
_NOT_READING = re.compile(r"delete|remove|unlink|^rm|mkdir|create|touch|stat|exist|run|exec|test|lint|upload", re.I)
_LISTING = re.compile(r"glob|list|^ls$|tree|dir|find", re.I)
_LABEL_LIMIT = 160


class Action(Struct, frozen=True):
    kind: ActionKind
    tool: str
    label: str
    """One line that tells a reader what was done: the command, or the tool and its subject."""
    command: str = ""
    reads: tuple[Read, ...] = ()
    changes: tuple[Change, ...] = ()
    plan: tuple[str, ...] = ()
    """The items of a todo list, each with its status."""


UNKNOWN = Action("other", "tool", "a tool call")
"""For a result whose call is missing."""


def recognise(tool: str, arguments: str) -> Action:
    tool = one_line(tool, 60)
    fields = _fields(arguments)
    subject = " ".join(value for value in map(_scalar, fields.values()) if value)
    label = one_line(f"{tool} {subject}", _LABEL_LIMIT)
    if tool.rpartition("__")[2].rpartition(".")[2] in OWN_TOOLS:
        return Action("strata", tool, label)
    path, command = _text(fields, _PATH), _command(fields)
    if changes := tuple(_changes(fields, path)):
        paths = ", ".join(dict.fromkeys(change.path for change in changes))
        return Action("change", tool, one_line(f"{tool} {paths}", _LABEL_LIMIT), changes=changes)
    if command and not (path and command.isidentifier()):
        reads, changes = shell.effects(command)
        return Action("shell", tool, one_line(command, _LABEL_LIMIT), command, reads, changes)
    if plan := tuple(_plan(fields)):
        return Action("plan", tool, tool, plan=plan)
    if _text(fields, ("skill", "skillname")) or ("skill" in tool.lower() and _text(fields, ("name",))):
        return Action("skill", tool, label)
    if _LISTING.search(tool) and (path or _text(fields, _PATTERN)):
        return Action("list", tool, label)
    if _text(fields, _PATTERN):
        return Action("search", tool, label)
    if path and fields.keys() <= _READ_KEYS and not _NOT_READING.search(tool):
        return Action("read", tool, one_line(f"{tool} {path}", _LABEL_LIMIT), reads=(Read(path, _first_line(fields)),))
    return Action("other", tool, label)


def _fields(arguments: str) -> dict[str, Any]:
    try:
        value = decode(arguments)
    except (ValueError, RecursionError):
        value = arguments
    return _folded(value) if isinstance(value, dict) else {"input": value}


def _folded(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("_", "").replace("-", ""): value for key, value in fields.items()}


def _scalar(value: object) -> str:
    return value[:_LABEL_LIMIT] if isinstance(value, str) else ""


def _text(fields: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")


def _command(fields: Mapping[str, Any]) -> str:
    for key in _COMMAND:
        words = fields.get(key)
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            return str(words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words))
    return _text(fields, _COMMAND)


def _first_line(fields: Mapping[str, Any]) -> int:
    view = fields.get("viewrange")
    given = [*(view[:1] if isinstance(view, list) else ()), *(fields.get(key) for key in _FIRST_LINE)]
    return next((max(line, 1) for line in given if isinstance(line, int)), 1)


def _changes(fields: Mapping[str, Any], path: str) -> Iterator[Change]:
    edits = fields.get("edits")
    if not path:
        for key, value in fields.items():
            text = _command(fields) if key in _COMMAND else value
            if isinstance(text, str) and (key not in _COMMAND or patches.ENVELOPE in text):
                yield from patches.parse(text)
    elif isinstance(edits, list):
        for edit in edits:
            if isinstance(edit, dict):
                yield from _changes({**_folded(edit), "edits": None}, path)
    elif old := _text(fields, _OLD):
        yield Change(path, "replace", old, _text(fields, _NEW), everywhere=fields.get("replaceall") is True)
    elif any(isinstance(fields.get(key), str) for key in _CONTENT):
        yield Change(path, "write", new=_text(fields, _CONTENT))
    elif _text(fields, (*_NEW, "patch", "diff", "inserttext")):
        yield Change(path, "unknown")


def _plan(fields: Mapping[str, Any]) -> Iterator[str]:
    for key in _PLAN:
        items = fields.get(key)
        if isinstance(items, str) and key == "plan":
            yield items
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict):
                entry = _folded(item)
                text = _text(entry, ("content", "step", "text", "title", "subject", "task", "description"))
                if text:
                    yield f"[{_text(entry, ('status', 'state')) or 'open'}] {text}"
            elif isinstance(item, str):
                yield item
