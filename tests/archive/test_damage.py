"""A damaged file is named, kept as it was, and replaced by one that the host fills."""

import os
import shutil
from pathlib import Path
from random import Random

import pytest

from strata_protocol.errors import Code
from strata_sidecar.archive.database import inode
from strata_sidecar.archive.store import FORMAT
from strata_sidecar.session.library import Library
from support.archives import closed, execute, originals, path_of, refusal, resent, set_aside, text_at
from support.chats import chat
from support.pipe import Host, RpcError


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def change(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new))


def run(statement):
    return lambda path: execute(path, statement)


def foreign(version):
    def replace(path):
        path.unlink()
        execute(path, f"CREATE TABLE recipe (name); INSERT INTO recipe VALUES ('soup'); PRAGMA user_version={version}")

    return replace


HARMS = {
    "header": lambda path: overwrite(path, 0, b"not a database at all"),
    "schema": change(b"tokens INTEGER", b"tokems INTEGER"),
    "middle pages": lambda path: overwrite(path, 8192, b"\xa5" * 16384),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a short message": change(b"Find every value.", b"Find every valve."),
    "a compressed message": run("UPDATE body SET json = unhex(replace(hex(json), '0', '1')) WHERE ref = 6"),
    "another message's text": run("UPDATE body SET json = (SELECT json FROM body WHERE ref = 8) WHERE ref = 6"),
    "a lost text": run("DELETE FROM body WHERE ref = 6"),
    "a lost message": run("DELETE FROM message WHERE ref = 6"),
    "a lost end": run("DELETE FROM message WHERE ref > 50; DELETE FROM body WHERE ref > 50"),
    "the state": run("UPDATE state SET value = CAST('{}' AS BLOB) WHERE key = 'layout'"),
    "lost options": run("DELETE FROM state WHERE key = 'options'"),
    "another program's": foreign(0),
    "another program's, with a version": foreign(7),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_damaged_file_is_set_aside_and_refilled(folded, sidecar, harm):
    host, history = folded
    harm(path := closed(host))
    found = path.read_bytes()
    error = refusal(lambda: (host.tool("strata_status"), originals(host, len(history))))
    assert error.code == Code.ARCHIVE_UNAVAILABLE and str(path) in error.message
    sidecar.call("strata/sessions")
    again = resent(host, history)
    assert again.opened["length"] == 0
    assert originals(again, len(history)) == history
    assert text_at(again, "m6") == history[6]["content"]
    (kept,) = set_aside(path)
    assert kept.read_bytes() == found
    status = again.tool("strata_status")
    assert str(kept) in status["text"] and str(kept) in status["status"]["warnings"][0]
    assert kept.name in sidecar.log


def test_a_flipped_bit_never_gives_wrong_text_or_an_internal_error(folded):
    host, history = folded
    path, random = closed(host), Random(3)
    whole = path.read_bytes()
    for at in random.sample([at for at, byte in enumerate(whole) if byte and at > 100], 25):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << random.randrange(8)]) + whole[at + 1 :])
        try:
            assert originals(host, len(history)) == history
        except RpcError as error:
            assert error.code == Code.ARCHIVE_UNAVAILABLE
        assert originals(resent(host, history), len(history)) == history
        closed(host)
    assert len(set_aside(path)) > 15


@pytest.mark.parametrize("tool", [{"id": "m6"}, {"query": "src/part2/file3.py"}], ids=["decompress", "search"])
def test_damage_that_a_tool_meets_is_mended_by_the_next_sync(folded, tool):
    host, history = folded
    HARMS["a lost text"](path := path_of(host))
    error = refusal(host.tool, "decompress" if "id" in tool else "search_context", **tool)
    assert error.code == Code.ARCHIVE_UNAVAILABLE and f"{path} was damaged" in error.message
    assert refusal(host.view, history).code == Code.UNKNOWN_SESSION
    assert text_at(resent(host, history), "m6") == history[6]["content"]


def test_damage_that_a_sync_meets_sends_the_host_back_to_open(folded):
    host, history = folded
    HARMS["a lost message"](path := path_of(host))
    error = refusal(host.view, [*history[:3], {"role": "user", "content": "Another way."}])
    assert error.code == Code.UNKNOWN_SESSION and str(path) in error.message
    assert originals(resent(host, history), len(history)) == history


def test_a_neighbours_damage_is_not_blamed_on_the_session_that_reads_it(sidecar, session_id, tmp_path):
    own, other = (Host(sidecar, session_id + name, workspace=str(tmp_path)) for name in "ab")
    own.view(chat(2))
    other.view(chat(200))
    path = closed(other)
    overwrite(path, path.stat().st_size // 2 // 4096 * 4096, b"\xa5" * 8192)
    assert str(path) in refusal(own.tool, "decompress", id=f"{path.stem[:6]}:m0-m400", toFile=True).message
    assert "could not be read" in own.tool("search_context", query="value", allSessions=True)["text"]
    assert originals(own, 5) == chat(2)


def test_a_damaged_parent_counts_as_unknown(folded, sidecar):
    host, _ = folded
    HARMS["a lost text"](path := closed(host))
    error = refusal(Host, sidecar, "child of damage", parentSessionId=host.session_id)
    assert error.code == Code.UNKNOWN_SESSION and str(path) in error.message
    assert not Library(sidecar.home).path("child of damage").exists()


def test_a_log_from_another_time_loses_nothing_that_the_host_has(folded, tmp_path):
    host, _ = folded
    log = Path(f"{path_of(host)}-wal")
    shutil.copy(log, tmp_path / "old")
    host.view(history := chat(90))
    closed(host)
    shutil.copy(tmp_path / "old", log)
    again = resent(host, history)
    assert originals(again, len(history)) == history
    assert text_at(again, "m180") == history[180]["content"]


def test_the_log_of_an_emptied_file_is_kept(folded, tmp_path):
    host, history = folded
    log = Path(f"{path_of(host)}-wal")
    shutil.copy(log, tmp_path / "old")
    os.truncate(path := closed(host), 0)
    shutil.copy(tmp_path / "old", log)
    assert originals(resent(host, history), len(history)) == history
    assert Path(f"{set_aside(path)[0]}-wal").read_bytes() == (tmp_path / "old").read_bytes()


def test_setting_aside_overwrites_nothing_and_spares_a_successor(home):
    library = Library(home)
    path = library.path("one")
    path.parent.mkdir()
    for text in ("first", "second"):
        path.write_text(text)
        library.set_aside(path)
    set_aside(path)[0].unlink()
    for text in ("third", "fourth"):
        path.write_text(text)
        library.set_aside(path, damaged := inode(path))
    path.write_text("sound")
    library.set_aside(path, damaged)
    assert [file.read_text() for file in (*set_aside(path), path)] == ["third", "second", "fourth", "sound"]


def test_a_file_from_a_newer_release_is_refused_untouched(folded, sidecar):
    host, history = folded
    execute(path := closed(host), f"PRAGMA user_version = {FORMAT + 1}")
    found = path.read_bytes()
    for error in (refusal(Host, sidecar, host.session_id), refusal(originals, host, 1)):
        assert error.code == Code.ARCHIVE_UNAVAILABLE and str(path) in error.message and "Upgrade" in error.message
    assert (path.read_bytes(), set_aside(path)) == (found, [])
    execute(path, f"PRAGMA user_version = {FORMAT}")
    assert resent(host, history).edits == host.edits
