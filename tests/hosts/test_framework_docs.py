"""Runs the frameworks' examples as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from strata_protocol.methods import TOOLS
from support.errands import DETAIL, RECOVER, last_result, read, write_files
from support.model import ScriptedModel

pytestmark = pytest.mark.hosts
PAGE = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text(encoding="utf-8")
UNTRACED = {"LANGSMITH_TRACING": "false", "LANGSMITH_TRACING_V2": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


@pytest.mark.parametrize("adapter", ["langchain", "agents"])
def test_the_example_runs(adapter, tmp_path):
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if f"_client.{adapter}" in block)
    write_files(tmp_path, 1)
    with ScriptedModel([*read([0]), RECOVER[0], "It is 77."]) as model:
        env = {**os.environ, **model.env, **UNTRACED}
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("It is 77.\n", ""), done.stderr
    assert set(model.requests[0].tool_names) == {"read", *TOOLS}
    assert DETAIL in last_result(model.requests[-1])
