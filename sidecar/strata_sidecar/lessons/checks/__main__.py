"""Reads one claim from stdin, and writes its outcome to stdout."""

import json
import sys

from strata_sidecar.lessons.checks import MEGABYTES, SECONDS, Outcome, UndecidedError


def _outcome() -> Outcome:
    """Only the checker that is needed is imported."""
    kind, actual, expected, setup = json.loads(sys.stdin.buffer.read())
    if kind == "math":
        from strata_sidecar.lessons.checks.arithmetic import equal

        return equal(str(actual), str(expected))
    if kind == "sql":
        from strata_sidecar.lessons.checks.sql import same_rows

        return same_rows(str(actual), expected, setup)
    from strata_sidecar.lessons.checks.schema import valid

    return valid(actual, expected)


if sys.platform == "linux":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEGABYTES << 20, MEGABYTES << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (2 * SECONDS, 2 * SECONDS))  # in case the sidecar is gone
try:
    json.dump(_outcome(), sys.stdout)
except UndecidedError as error:
    json.dump([None, str(error)], sys.stdout)
except RecursionError:
    json.dump([None, "The input is nested too deeply, or refers to itself without end."], sys.stdout)
