"""Whether a query gives the expected rows, in an SQLite database that exists only in memory."""

import itertools
import json
import re
from collections import Counter
from typing import Any

import apsw

from strata_sidecar.lessons.checks import MEGABYTES, Outcome, UndecidedError

Row = tuple[Any, ...]

_MOST_ROWS = 100_000
_LONGEST_VALUE = 1_000_000
_READING = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE)
_OUTSIDE = (apsw.SQLITE_ATTACH, apsw.SQLITE_PRAGMA, apsw.SQLITE_CREATE_VTABLE)
_ORDERED = re.compile(r"\border\s+by\b", re.I)
_NESTED = re.compile(r"'[^']*'|\([^()']*\)")


def same_rows(query: str, expected: Any, setup: str) -> Outcome:
    """`expected` is rows or another query. Order counts when that query, or else the first, has its own ORDER BY."""
    apsw.hard_heap_limit(MEGABYTES << 19)
    db = apsw.Connection(":memory:")
    db.pragma("temp_store", "memory")
    db.limit(apsw.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    db.authorizer = lambda action, *_: apsw.SQLITE_DENY if action in _OUTSIDE else apsw.SQLITE_OK
    _rows(db, setup, "setup")
    db.authorizer = lambda action, *_: apsw.SQLITE_OK if action in _READING else apsw.SQLITE_DENY
    is_query = isinstance(expected, str) and re.match(r"\s*(?:select|with|values)\b", expected, re.I)
    found = _rows(db, query, "actual")
    wanted = _rows(db, expected, "expected") if is_query else _given(expected)
    missing, extra = Counter(wanted) - Counter(found), Counter(found) - Counter(wanted)
    if missing or extra:
        examples = (
            f"{name} {list(next(iter(rows)))}"[:200] for name, rows in (("lacks", missing), ("has", extra)) if rows
        )
        return Outcome(False, f"rows: {len(found)}, expected {len(wanted)}; the result {' and '.join(examples)}")
    if found != wanted and _is_ordered(expected if is_query else query):
        return Outcome(False, "the rows are right, but in another order")
    return Outcome(True, f"the rows match ({len(found)})")


def _rows(db: apsw.Connection, sql: str, name: str) -> list[Row]:
    try:
        rows = list(itertools.islice(db.execute(sql), _MOST_ROWS + 1))
    except apsw.AuthError as error:
        raise UndecidedError(f"{name} is not allowed: a query may only read, and setup only fill tables.") from error
    except (apsw.Error, ValueError, TypeError) as error:
        raise UndecidedError(f"SQLite cannot run {name}: {str(error)[:200]}. Tables come from setup.") from error
    if len(rows) > _MOST_ROWS:
        raise UndecidedError(f"{name} gives more than {_MOST_ROWS:,} rows.")
    return [_comparable(row) for row in rows]


def _given(expected: Any) -> list[Row]:
    try:
        rows = json.loads(expected) if isinstance(expected, str) else expected
    except ValueError as error:
        raise UndecidedError('expected must be a SELECT, or rows in JSON such as [[1, "a"]].') from error
    rows = [
        list(row.values()) if isinstance(row, dict) else row for row in (rows if isinstance(rows, list) else [rows])
    ]
    return [_comparable(tuple(row) if isinstance(row, list) else (row,)) for row in rows]


def _comparable(row: Row) -> Row:
    """Sums of floats differ in their last digits."""
    return tuple(
        float(f"{value:.12g}")
        if isinstance(value, float) and not value.is_integer()
        else str(value)
        if isinstance(value, list | dict)
        else value
        for value in row
    )


def _is_ordered(query: str) -> bool:
    while (outer := _NESTED.sub(" ", query)) != query:
        query = outer
    return bool(_ORDERED.search(query))
