"""Whether a value is valid under a JSON Schema. Nothing is fetched."""

import json
from typing import Any

from jsonschema import Draft202012Validator, exceptions, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from strata_sidecar.lessons.checks import Outcome, UndecidedError


def valid(value: Any, schema: Any) -> Outcome:
    """Either may be JSON text. A string that is not JSON is taken as that string."""
    schema = _read(schema)
    if not isinstance(schema, dict):
        raise UndecidedError("expected must be a JSON Schema object.")
    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
        validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
        wants_string = schema.get("type") == "string" and not str(value).startswith('"')
        error = exceptions.best_match(validator.iter_errors(value if wants_string else _read(value)))
    except exceptions.SchemaError as fault:
        raise UndecidedError(f"The schema is not valid: {fault.message[:200]}") from fault
    except Unresolvable as fault:
        raise UndecidedError("The schema has a $ref that it does not define. Nothing is fetched.") from fault
    return (
        Outcome(False, f"at {error.json_path[:100]}, {error.message[:200]}") if error else Outcome(True, "it is valid")
    )


def _read(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
