"""Stored lessons, and the report's command."""

from contextlib import closing

from click.testing import CliRunner

from strata_sidecar.cli import main
from strata_sidecar.lessons import Evidence, Lesson
from strata_sidecar.lessons.store import Store
from strata_sidecar.session.options import workspace_key


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)


def teach(home, workspace, session_id, texts, status="trusted", note=""):
    with closing(Store(home)) as store, store.transaction():
        for text in texts:
            evidence = [Evidence(session_id, ["m1"], "fix", "for", text)]
            store.put(Lesson(text, "fix", status, evidence, note, workspace_key(str(workspace))))
