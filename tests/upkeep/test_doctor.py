import random
from contextlib import closing

import apsw
import pytest

from strata_sidecar import transcripts
from support.chats import chat
from support.commands import data, run, store
from support.pipe import Host, RpcError, Sidecar
from support.work import compress

HISTORY = chat(150)


@pytest.fixture
def archive(home, project):
    return store(home, "one", HISTORY, project)


def execute(path, statement):
    with closing(apsw.Connection(str(path))) as db:
        db.execute(statement).fetchall()


def found(*arguments, status=0):
    findings = data("doctor", *arguments, status=status)["findings"]
    return {(one["state"], one["subject"]): one["text"] for one in findings if one["state"] != "ok"}


def salvaged(project):
    run("doctor", "--salvage", "saved", status=1)
    (file,) = (project / "saved").iterdir()
    return transcripts.read(file).conversations[0].messages


def test_a_live_session_with_folds_a_rewind_and_a_snapshot_is_sound(home, project):
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "live", workspace=str(project))
        host.view(chat(9))
        compress(host, "m1", "m8")
        marks = [{"index": 13, "kind": "snapshot", "key": "time"}]
        host.view([*chat(6), {"role": "user", "content": "Noon."}], marks=marks)
        host.tool("search_context", query="value")
        assert host.landed and found() == {}
        assert "1 sound archive." in run("doctor").stdout


def test_an_index_is_built_when_it_is_missing_or_damaged_or_on_request(archive):
    assert set(found()) == {("fixed", "index")}
    assert found() == {}
    assert set(found("--rebuild")) == {("fixed", "index")}
    index = archive.with_suffix(".index")
    execute(index, "DELETE FROM words_data WHERE id > 10")
    assert set(found()) == {("fixed", "index")}
    assert data("search", "src/part77/file3.py")["hits"][0]["ref"] == "m156"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE body SET json = substr(json, 1, 40) WHERE ref = 6",
        """UPDATE body SET json = CAST('{"role":"user","content":"Altered."}' AS BLOB) WHERE ref = 6""",
        "DELETE FROM body WHERE ref = 6",
        "DELETE FROM message WHERE ref = 6",
    ],
)
def test_a_damaged_message_is_named_and_the_others_are_salvaged(archive, project, damage):
    execute(archive, damage)
    assert "1 of its messages cannot be read back as they were sent (m6)" in found(status=1)["damaged", "archive"]
    assert salvaged(project) == HISTORY[:6] + HISTORY[7:]


def test_a_file_cut_short_is_salvaged_and_left_as_it_was(archive, project):
    whole = archive.read_bytes()
    archive.write_bytes(cut := whole[: len(whole) * 3 // 4])
    saved = salvaged(project)
    assert len(saved) > 100 and saved == [message for message in HISTORY if message in saved]
    assert archive.read_bytes() == cut


def test_damage_anywhere_ends_in_a_finding_or_does_no_harm(archive):
    whole, rng, failures = archive.read_bytes(), random.Random(7), 0
    for at in rng.sample(range(len(whole) - 300), 25):
        archive.write_bytes(whole[:at] + rng.randbytes(300) + whole[at + 300 :])
        result = run("doctor", status=None)
        failures += result.exit_code
        if result.exit_code:
            assert "damaged" in result.stdout
            run("sessions")
        else:
            assert run("export").stdout.count("\n") == len(HISTORY) + 1
    assert failures > 10


def test_a_host_refills_an_archive_that_was_set_aside(home, archive):
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "one")
        execute(archive, "DELETE FROM body WHERE ref = 6")
        run("doctor", "--set-aside", status=1)
        with pytest.raises(RpcError, match="strata/open"):
            host.view(HISTORY)
        Host(sidecar, "one").view(HISTORY)
    assert "damaged-1" in found()["warning", "set aside"]
    assert run("show", "m6").stdout == HISTORY[6]["content"]


def test_an_archive_from_a_later_release_is_reported_and_left_alone(archive):
    execute(archive, "PRAGMA user_version = 99")
    before = archive.read_bytes()
    assert "Upgrade Strata" in found("--set-aside", status=1)["error", "archive"]
    assert archive.read_bytes() == before


def test_bad_settings_and_an_open_directory_are_reported(home, archive):
    (home / "config.toml").write_text('polcy = "quiet"')
    archive.parent.chmod(0o755)
    findings = found(status=1)
    assert "polcy" in findings["error", "settings"]
    assert "Other users" in findings["warning", "directory"]


def test_a_data_directory_that_is_a_file_is_reported(project, monkeypatch):
    (project / "file").write_text("")
    monkeypatch.setenv("STRATA_HOME", str(project / "file"))
    assert "not a directory" in found(status=1)["error", "directory"]
