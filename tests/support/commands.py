"""Running `strata` commands, and making sessions for them to work on."""

import json
import os
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from strata_protocol.host import OpenParams, SyncParams
from strata_sidecar.cli import main
from strata_sidecar.service import Service
from strata_sidecar.session.library import Library

STRATA = [sys.executable, "-m", "strata_sidecar"]


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def data(*arguments, status=0):
    return json.loads(run(*arguments, "--json", status=status).stdout)


def spawn(*arguments, **variables):
    """The bytes that the real process writes to a pipe."""
    environment = {**os.environ, **variables}
    return subprocess.run([*STRATA, *map(str, arguments)], env=environment, capture_output=True, check=True).stdout


def save(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def exchange(question, answer="Done."):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def store(home, session_id, history, workspace=None, hours_ago=0):
    """A session that a host has run and closed. Returns the path of its archive."""
    service = Service(home)
    service.open(OpenParams(session_id, "openai-chat", 200_000, workspace=workspace and str(workspace)))
    service.sync(SyncParams(session_id, 0, history))
    service.shutdown()
    return age(home, session_id, hours_ago)


def age(home, session_id, hours):
    path, then = Library(home).path(session_id), time.time() - 3_600 * hours
    for file in path.parent.glob(f"{path.stem}.*"):
        os.utime(file, (then, then))
    return path


def stored_ids():
    return [session["sessionId"] for session in data("sessions", "--all")["sessions"]]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty repository, which is the current directory."""
    path = (tmp_path / "project").resolve()
    (path / ".git").mkdir(parents=True)
    monkeypatch.chdir(path)
    monkeypatch.setenv("COLUMNS", "120")
    return path
