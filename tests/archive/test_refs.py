"""A ref gives the text that it was made for, or an error, whatever has become of the archive."""

import shutil

import pytest

from support.archives import closed, originals, path_of, refusal, resent, text_at
from support.chats import chat
from support.commands import run
from support.natives import user
from support.pipe import Host
from support.work import compress, turn

CHAT = "openai-chat"
OTHER = [*turn(CHAT, 1, steps=40, lines=3), user(CHAT, "What now?")]


def lose(host):
    closed(host).write_bytes(b"damage" * 1_000)


def assert_no_ref_has_changed(host, history):
    results = [ref for ref, message in enumerate(history) if message["role"] != "assistant"]
    assert [ref for ref in results if text_at(host, f"m{ref}") not in (None, history[ref]["content"])] == []


def test_the_same_history_gets_the_same_refs_but_no_fold_its_old_id(folded):
    host, history = folded
    lose(host)
    again = resent(host, longer := chat(35))
    assert [text_at(again, ref) for ref in ("m6", "m70")] == [history[6]["content"], longer[70]["content"]]
    assert compress(again, "m21", "m30")["folds"] == ["f2"]
    again.view(longer)
    assert text_at(again, "f1") is None


@pytest.mark.parametrize("kept", [0, 21])
def test_another_history_gets_new_refs(folded, kept):
    host, history = folded
    for _ in range(2):
        lose(host)
        again = resent(host, other := [*history[:kept], *OTHER])
        assert_no_ref_has_changed(again, history)
        assert originals(again, len(other)) == other
        (hit, *_) = again.tool("search_context", query='"What now?"')["hits"]
        assert text_at(again, hit["ref"]) == "What now?"


def test_a_shorter_history_that_goes_another_way_gets_new_refs(folded):
    host, history = folded
    lose(host)
    again = resent(host, history[:21])
    again.view([*history[:21], *OTHER])
    assert_no_ref_has_changed(again, history)


def test_refs_given_after_a_rewind_are_not_given_again(folded):
    host, history = folded
    host.view(branch := [*history[:5], user(CHAT, "Another way.")])
    assert text_at(host, "m61") == "Another way."
    lose(host)
    again = resent(host, [*branch, *OTHER])
    assert_no_ref_has_changed(again, [*history, branch[-1]])


def test_an_archive_restored_from_a_backup_does_not_reuse_later_refs(folded, tmp_path):
    host, history = folded
    shutil.copy(path := closed(host), tmp_path / "backup")
    closed(resent(host, longer := chat(40)))
    shutil.copy(tmp_path / "backup", path)
    assert "lacks messages" in host.tool("strata_status")["text"]
    again = resent(host, [*history, *OTHER])
    assert_no_ref_has_changed(again, longer)
    assert again.edits == host.edits


def test_a_lost_fork_is_not_forked_again(folded, sidecar, session_id):
    parent, history = folded
    child = Host(sidecar, session_id + " child", parentSessionId=session_id)
    child.view(own := [*history, user(CHAT, "Only in the child.")])
    parent.view([*history, user(CHAT, "Only in the parent.")])
    closed(child).unlink()
    assert text_at(resent(child, own, parentSessionId=session_id), "m61") == "Only in the child."


def test_a_purge_under_a_running_host(folded, sidecar, monkeypatch):
    host, history = folded
    monkeypatch.setenv("STRATA_HOME", str(sidecar.home))
    run("purge", host.session_id, "--yes")
    assert refusal(host.view, history).code == 1001
    assert not path_of(host).exists()
    assert_no_ref_has_changed(resent(host, OTHER), history)


def test_a_refused_sync_uses_up_no_ref(folded):
    host, history = folded
    refusal(host.view, [*history, user(CHAT, "Never stored."), {"no": "role"}])
    host.view([*history, user(CHAT, "Stored.")])
    assert text_at(host, "m61") == "Stored."


def test_a_damaged_record_of_the_refs_is_made_again(folded):
    host, history = folded
    closed(host).with_suffix(".refs").write_bytes(b"damage" * 100)
    lose(resent(host, history))
    assert_no_ref_has_changed(resent(host, OTHER), history)
