import json
import re
from pathlib import Path

import jsonschema
import pytest

from strata_protocol import schema
from support.pipe import Host

SCHEMA = schema.schema()
REFERENCE = Path(__file__).parents[2] / "docs" / "protocol.md"


def validate(value, part):
    jsonschema.Draft202012Validator({**part, "$defs": SCHEMA["$defs"]}).validate(value)


def test_the_file_is_current():
    written = json.loads(schema.PATH.read_text(encoding="utf-8"))
    assert written == SCHEMA, "Run: python -m strata_protocol.schema"


def test_it_is_a_schema_that_refuses_bad_params():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        validate({"sessionId": "s", "base": -1, "messages": []}, SCHEMA["methods"]["strata/sync"]["params"])


def test_real_results_follow_it(sidecar, session_id):
    host = Host(sidecar, session_id)
    host.view([{"role": "user", "content": "Where is the walrus?"}])
    results = {
        "strata/manifest": sidecar.call("strata/manifest", dialect="anthropic"),
        "strata/open": host.opened,
        "strata/sync": host.result,
        "strata/read": host.call("strata/read", start=0, end=1),
        "compress": host.tool("compress"),
        "decompress": host.tool("decompress", id="m0"),
        "search_context": host.tool("search_context", query="walrus"),
        "strata_status": host.tool("strata_status"),
        "budget": host.tool("budget", wanted=9),
        "strata/close": host.call("strata/close"),
    }
    for method, result in results.items():
        validate(result, SCHEMA["methods"][method]["result"])


def test_the_reference_names_every_method_field_and_error():
    page = REFERENCE.read_text(encoding="utf-8")
    fields = {name for kind in SCHEMA["$defs"].values() for name in kind["properties"]}
    named = {word for code in re.findall(r"`([^`\n]+)`", page) for word in re.findall(r"[\w/-]+", code)}
    assert {*SCHEMA["methods"], *SCHEMA["notifications"], *fields} - named == set()
    assert [code for code in SCHEMA["errors"].values() if f"| {code} |" not in page] == []
