import json
import stat

import pytest

from strata_sidecar import transcripts
from strata_sidecar.session.library import Library
from support.chats import chat
from support.commands import data, exchange, run, save, store, stored_ids
from support.pipe import Host, Sidecar
from support.saved_sessions import CODEX, SESSIONS


def exported(*arguments):
    return [json.loads(line)["message"] for line in run("export", *arguments).stdout_bytes.splitlines()[1:]]


def added(*arguments):
    return [one["added"] for one in data("import", *arguments)["sessions"]]


@pytest.mark.parametrize("name", SESSIONS)
def test_every_format_is_archived_whole_and_only_once(project, name):
    file = save(project / "saved.jsonl", SESSIONS[name])
    conversations, sessions = transcripts.read(file).conversations, data("import", file)["sessions"]
    assert [exported("-s", one["shortId"]) for one in sessions] == [each.messages for each in conversations]
    assert stored_ids()[0] == sessions[0]["sessionId"]
    assert added(file) == [0] * len(conversations)


def test_a_file_that_has_grown_adds_its_end_and_an_older_copy_takes_nothing_away(project):
    file = project / "chat.jsonl"
    assert added(save(file, chat(3))) == [7]
    assert added(save(file, chat(5))) == [4]
    assert added(save(file, chat(2))) == [0]
    assert exported() == chat(5)


def test_another_conversation_saved_under_the_same_name_is_another_session(project):
    for question in ("First.", "Second."):
        run("import", save(project / "chat.jsonl", exchange(question)))
    assert len(stored_ids()) == 2


def test_an_imported_session_claims_no_fold_saving_or_view(home, project):
    run("import", save(project / "long.jsonl", chat(600)))
    shown = data("status")
    assert shown["imported"] and shown["historyTokens"] > 200_000
    assert shown["savings"] is shown["pressure"] is shown["status"] is data("budget")["pressure"] is None
    assert {hit["visible"] for hit in data("search", "part7")["hits"]} == {False}
    assert "imported from a file" in run("pin", "m0", status=1).stderr
    with Sidecar(home) as sidecar:
        status = sidecar.call("strata_status", sessionId=shown["sessionId"])["status"]
    assert (status["folds"], status["cards"], status["savings"]["requests"]) == ([], 0, 0)


def test_a_hosts_session_is_never_taken_over(home, project):
    file = save(project / "rollout.jsonl", CODEX)
    own_id = transcripts.read(file).conversations[0].session_id
    store(home, own_id, exchange("The host's own."))
    run("import", file)
    assert exported("-s", own_id) == exchange("The host's own.")
    run("purge", f"import:{own_id}", "--yes")
    store(home, f"import:{own_id}", exchange("An odd choice of id."))
    assert "A host runs the session" in run("import", file, status=1).stderr
    assert exported("-s", f"import:{own_id}") == exchange("An odd choice of id.")


def test_a_session_stays_in_its_workspace_until_it_is_given_another(project, tmp_path, monkeypatch):
    file = save(project / "chat.jsonl", chat(1))
    run("import", file)
    monkeypatch.chdir(tmp_path)
    assert data("import", file)["sessions"][0]["workspace"] == str(project)
    run("import", file, "--workspace", ".")
    assert exported() == chat(1)


def test_a_file_that_cannot_be_read_does_not_stop_the_others(project):
    (project / "notes.txt").write_text("Not a conversation.")
    result = data("import", "missing.jsonl", "notes.txt", save(project / "chat.jsonl", chat(1)), status=1)
    assert [failure["file"] for failure in result["failures"]] == ["missing.jsonl", "notes.txt"]
    assert exported() == chat(1)


def test_importing_again_refills_a_damaged_archive(home, project):
    file = save(project / "chat.jsonl", chat(3))
    (session,) = data("import", file)["sessions"]
    Library(home).path(session["sessionId"]).write_bytes(b"damage" * 1_000)
    assert added(file) == [7]
    assert exported() == chat(3)


def test_an_export_comes_back_whole_with_or_without_what_the_host_dropped(home, project):
    abandoned, kept = exchange("Try the first way.\ud800", "It failed."), exchange("<reminder>")
    snapshot = {"role": "user", "content": "The time is noon."}
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "live", workspace=str(project), model="gpt-5")
        host.view([*chat(1), *abandoned])
        marks = [{"index": 3, "kind": "injected"}, {"index": 5, "kind": "snapshot", "key": "time"}]
        host.view([*chat(1), *kept, snapshot], marks=marks)
    assert exported() == [*chat(1), *kept]
    run("export", "--dropped", "-o", "all.jsonl")
    (read,) = transcripts.read("all.jsonl").conversations
    assert (read.injected, read.model, read.workspace) == ((5,), "gpt-5", str(project))
    run("purge", "--yes")
    run("import", "all.jsonl")
    assert exported() == [*chat(1), *abandoned, *kept]
    run("export", "-o", "again.jsonl")
    assert added("again.jsonl") == [0]


def test_an_export_is_private_and_replaces_no_file(home, project):
    store(home, "one", chat(1), project)
    run("export", "-o", "out.jsonl")
    assert stat.S_IMODE((project / "out.jsonl").stat().st_mode) == 0o600
    (project / "out.jsonl").write_text("Mine.")
    assert "cannot be written" in run("export", "-o", "out.jsonl", status=1).stderr
    assert (project / "out.jsonl").read_text() == "Mine."


def test_an_export_from_a_later_release_is_refused(project):
    file = save(project / "later.jsonl", [{"strataExport": 2}, {"message": chat(0)[0]}])
    assert "Upgrade Strata" in run("import", file, status=1).stderr
