"""Checks that the sidecar runs itself. Each runs in a process of its own, so that it can be stopped."""

import json
import subprocess
import sys
from typing import Any, Literal, NamedTuple

Kind = Literal["math", "sql", "json_schema"]

SECONDS = 4
MEGABYTES = 512
LARGEST_INPUT = 1_000_000


class UndecidedError(Exception):
    """Its message says why the claim could not be checked."""


class Outcome(NamedTuple):
    passed: bool
    reason: str


def check(kind: Kind, actual: Any, expected: Any, setup: str) -> Outcome:
    claim = json.dumps([kind, actual, expected, setup]).encode()
    if len(claim) > LARGEST_INPUT:
        raise UndecidedError(f"The arguments are over the limit of {LARGEST_INPUT:,} bytes.")
    try:
        done = subprocess.run([sys.executable, "-P", "-m", __name__], input=claim, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired as error:
        raise UndecidedError(f"The check was stopped after {SECONDS} seconds. Send a smaller one.") from error
    if done.returncode:
        raise UndecidedError(f"The check could not finish, and may use only {MEGABYTES} MB. Send a smaller one.")
    passed, reason = json.loads(done.stdout)
    if passed is None:
        raise UndecidedError(reason)
    return Outcome(passed, reason)
