"""Messages as callers hold them: dicts, the SDKs' pydantic objects, or one inside the other."""

from collections.abc import Mapping
from typing import Any

import msgspec


def field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict | Mapping) else getattr(value, name, None)


def plain(value: Any) -> Any:
    """A copy in dicts and lists, holding what the SDK would send to the provider."""
    return msgspec.to_builtins(value, enc_hook=_dump)


def imprint(value: Any) -> Any:
    """Something that equals `value` for as long as that is unchanged. It shares the strings, so it compares quickly."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | Mapping):
        return {key: imprint(item) for key, item in value.items()}
    if isinstance(value, list):
        return [imprint(item) for item in value]
    if isinstance(value, tuple):
        return tuple(imprint(item) for item in value)
    return _ModelImprint(value) if hasattr(value, "model_dump") else value


class _ModelImprint:
    __slots__ = ("_extra", "_fields", "_kind")

    def __init__(self, model: Any) -> None:
        self._kind = type(model)
        self._fields = imprint(vars(model))
        self._extra = imprint(model.__pydantic_extra__)

    def __eq__(self, other: Any) -> bool:
        return type(other) is self._kind and self._fields == other.__dict__ and self._extra == other.__pydantic_extra__


def _dump(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        local = getattr(value, "__api_exclude__", None)  # Fields that the SDK's parsing helpers add.
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=local)
    raise TypeError(f"A message holds a {type(value).__name__}, which cannot be sent as JSON.")
