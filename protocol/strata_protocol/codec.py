"""JSON bytes to values and back. JavaScript hosts send lone surrogates, which only the standard library carries."""

import json
import math
from typing import Any, Literal, NoReturn, TypeVar

import msgspec

T = TypeVar("T")


def encode(value: object, order: Literal["sorted"] | None = None) -> bytes:
    try:
        return msgspec.json.encode(value, order=order)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value, order=order), separators=(",", ":")).encode()


def decode(data: bytes | str) -> Any:
    """Raises ValueError for what is not JSON, and RecursionError for what is nested too deeply."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(data if isinstance(data, str) else data.decode(), parse_constant=_refuse, parse_float=_finite)


def decode_as(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(decode(data), kind, str_keys=True)


def _finite(number: str) -> float:
    return _refuse("infinity") if math.isinf(value := float(number)) else value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
