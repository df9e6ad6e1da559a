"""Reading and repairing JSON values whose types cannot be trusted."""

from collections.abc import Container
from typing import Any

from strata_protocol import codec
from strata_protocol.host import Native
from strata_sidecar.context.text import well_formed


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Native:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def json_text(value: object) -> str:
    """A string as it is, and anything else as compact JSON."""
    return value if isinstance(value, str) else codec.encode(value).decode()


def repaired(value: Any, spared: Container[int] = ()) -> Any:
    """A copy with no lone surrogates, except within the objects whose `id` is spared."""
    if id(value) in spared:
        return value
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list):
        return [repaired(item, spared) for item in value]
    if isinstance(value, dict):
        return {well_formed(key): repaired(item, spared) for key, item in value.items()}
    return value


def arguments_object(text: str) -> Native:
    """Providers refuse arguments that are no JSON object, so any other text is wrapped in one."""
    try:
        value = codec.decode(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"text": text}


def arguments_string(text: str) -> str:
    """`text` itself when a strict server would take it as arguments."""
    value = repaired(arguments_object(text))
    try:
        return text if codec.decode(text) == value else json_text(value)
    except (ValueError, RecursionError):
        return json_text(value)
