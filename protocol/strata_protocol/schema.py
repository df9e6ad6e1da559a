"""The protocol as JSON Schema. `python -m strata_protocol.schema` rewrites `schema.json` beside this file."""

import json
from pathlib import Path
from typing import Any

import msgspec

from strata_protocol import PROTOCOL_VERSION
from strata_protocol.errors import Code
from strata_protocol.methods import COMMANDS, METHODS, NOTIFICATIONS

PATH = Path(__file__).with_name("schema.json")


def schema() -> dict[str, Any]:
    kinds = [kind for method in METHODS.values() for kind in method] + list(NOTIFICATIONS.values())
    references, definitions = msgspec.json.schema_components(kinds)
    reference = dict(zip(kinds, references, strict=True))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The Strata protocol",
        "protocolVersion": PROTOCOL_VERSION,
        "methods": {
            name: {"params": reference[method.params], "result": reference[method.result]}
            for name, method in METHODS.items()
        },
        "commands": COMMANDS,
        "notifications": {name: {"params": reference[kind]} for name, kind in NOTIFICATIONS.items()},
        "errors": {code.name: code.value for code in Code},
        "$defs": dict(sorted(definitions.items())),
    }


if __name__ == "__main__":
    PATH.write_text(json.dumps(schema(), indent=2) + "\n", encoding="utf-8", newline="\n")
