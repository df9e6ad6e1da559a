from contextlib import closing
from pathlib import Path

import pytest

from strata_sidecar.lessons import Evidence, Lesson, listed
from strata_sidecar.lessons.store import Store
from strata_sidecar.session.library import Library
from support.chats import chat
from support.commands import data, exchange, run, store, stored_ids
from support.pipe import Host, RpcError, Sidecar
from support.work import compress

SECRET = "hunter2walrus"


def holders(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if SECRET.encode() in file.read_bytes()]


def teach(home, text, *session_ids):
    evidence = [Evidence(session_id, ["m0"], "instruction", "for", text) for session_id in session_ids]
    with closing(Store(home)) as lessons, lessons.transaction():
        lesson = lessons.put(Lesson(text, "instruction", "trusted", evidence))
        for each in evidence:
            lessons.witness(None, each, lesson.id)


def test_nothing_is_left_of_a_session_whose_sidecar_was_killed_but_its_numbers(home, project):
    history = [*exchange(f"My key is {SECRET}."), *chat(6)]
    library = Library(home)
    library.set_aside(store(home, "secret", history, project))
    other = store(home, "other", exchange("Hello."), project, hours_ago=1)
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "secret", workspace=str(project))
        host.view(history)
        compress(host, "m3", "m10")
        host.view(history)
        host.tool("search_context", query=SECRET)
        host.tool("decompress", id="m0", toFile=True)
        sidecar.kill()
    teach(home, f"Use the key {SECRET}.", "secret")
    teach(home, "Run the tests first.", "secret", "other")
    assert len(holders(home, project)) >= 4
    run("purge", "--yes")
    assert holders(home, project) == []
    names = ("secret", "other")
    assert set(library.folder.iterdir()) == {other, *(library.path(name).with_suffix(".refs") for name in names)}
    assert [lesson.text for lesson in listed(home, None)] == ["Run the tests first."]


def test_only_the_sessions_own_restored_files_go(home, project):
    with Sidecar(home) as sidecar:
        mine, other = (Host(sidecar, name, workspace=str(project)) for name in ("mine", "other"))
        mine.view(chat(6))
        compress(mine, "m1", "m8")
        mine.view(chat(6))
        other.view([*exchange("Something else."), *exchange("And more.")])
        asked = [{"id": "m2"}, {"id": "m1.2"}, {"id": "m0-m3"}, {"id": "f1"}, {"id": "m1-m4", "match": "part1"}]
        files = [mine.tool("decompress", toFile=True, **arguments)["file"] for arguments in asked]
        files.append(other.tool("decompress", id=f"{Library(home).path('mine').stem[:6]}:m2", toFile=True)["file"])
        kept = [other.tool("decompress", id=ref, toFile=True)["file"] for ref in ("m2", "m0-m3")]
    run("purge", "mine", "--yes")
    assert [file for file in (*files, *kept) if Path(file).exists()] == kept


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_nothing_goes_without_a_yes(home, project, answer):
    store(home, "one", exchange("A question."), project)
    assert "A question." in run("purge", input=answer, status=1).stderr
    assert stored_ids() == ["one"]
    run("purge", input="y\n")
    assert [file.suffix for file in (home / "sessions").iterdir()] == [".refs"]


def test_sessions_are_chosen_by_id_by_workspace_or_all_together(home, project):
    for name, workspace in [("a", project), ("b", project), ("c", project), ("d", project.parent), ("e", None)]:
        store(home, name, exchange(name), workspace)
    run("purge", "a", "unknown", "--yes", status=1)
    run("purge", "a", "--all", "--yes", status=2)
    for choice, erased in [(["a"], {"a"}), (["--workspace", "."], {"b", "c"}), (["--all"], {"d", "e"})]:
        assert {one["sessionId"] for one in data("purge", *choice, "--yes")["erased"]} == erased
    assert stored_ids() == []


@pytest.mark.parametrize("set_aside", [False, True])
def test_a_damaged_session_goes_by_its_short_id_with_its_lessons(home, project, set_aside):
    path = store(home, "secret", exchange(SECRET), project)
    path.write_bytes(b"damage" * 10 + path.read_bytes()[60:])
    if set_aside:
        Library(home).set_aside(path)
    teach(home, f"Use the key {SECRET}.", "secret")
    run("purge", path.stem[:6], "--yes")
    assert holders(home) == []


def test_a_host_is_told_that_its_open_session_is_gone(home, project):
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "live", workspace=str(project))
        host.view(exchange(SECRET))
        assert "was open" in run("purge", "--yes").stderr
        with pytest.raises(RpcError) as refusal:
            host.tool("decompress", id="m0")
        assert refusal.value.code == 1001
    assert holders(home) == []
