"""Many sessions, long searches and a watcher stay within bounds."""

import sys
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from threading import Event

import apsw
import pytest

from strata_protocol.errors import Code
from strata_sidecar.session.library import Library
from strata_sidecar.session.watch import Watch
from support.archives import closed, originals, path_of, resent
from support.chats import chat
from support.natives import user
from support.pipe import Host, Sidecar
from support.work import compress

CHAT = "openai-chat"


@pytest.mark.skipif(sys.platform != "linux", reason="uses prlimit")
def test_more_sessions_are_open_than_files_may_be(home):
    import resource

    with Sidecar(home) as sidecar:
        resource.prlimit(sidecar.process.pid, resource.RLIMIT_NOFILE, (256, 256))
        hosts = [Host(sidecar, str(number)) for number in range(100)]
        for host in hosts:
            host.view([user(CHAT, f"I am walrus{host.session_id}.")])
            assert host.tool("search_context", query=f"walrus{host.session_id}")["hits"]
        assert hosts[0].view(chat(1)) == chat(1)
        assert len(list(home.glob("sessions/*.index"))) == 100


@pytest.mark.parametrize("name", ["", "../../out", "/", "C:\\NUL", "\x00", "\ud83d", "x" * 10**6], ids=range(7))
def test_any_string_is_a_session_id(sidecar, tmp_path, name):
    host = Host(sidecar, name, workspace=str(tmp_path))
    host.view(history := [user(CHAT, "Always use tabs, from now on.")])
    assert originals(host, 1) == history
    assert [one["sessionId"] for one in sidecar.call("strata/sessions", workspace=str(tmp_path))["sessions"]] == [name]
    assert closed(host).is_file()


def test_a_long_search_holds_up_no_other_session_and_can_be_cancelled(sidecar, session_id):
    host, other = Host(sidecar, session_id, contextWindow=10**9), Host(sidecar, session_id + " other")
    host.view([user(CHAT, f"Note {number}.") for number in range(8_000)])
    closed(host).with_suffix(".index").unlink(missing_ok=True)
    searching = sidecar.request("search_context", sessionId=session_id, arguments={"query": "note 77"})
    assert other.view(chat(1)) == chat(1)
    sidecar.notify("$/cancelRequest", id=searching)
    assert sidecar.reply()["error"]["code"] == Code.CANCELLED
    assert host.tool("search_context", query='"Note 77."')["hits"][0]["ref"] == "m77"


def test_a_watcher_whose_client_does_not_read_lets_the_log_be_cut_back(folded, sidecar):
    (host, history), told, released = folded, Event(), Event()
    watch = Watch(Library(sidecar.home), lambda fold: (told.set(), released.wait(60)), lambda name: False)
    watch.set(host.session_id, None, wanted=True)
    try:
        compress(host, "m21", "m30")
        host.view(history)
        assert told.wait(30)
        with closing(apsw.Connection(str(path_of(host)))) as db:
            db.set_busy_timeout(2_000)
            db.pragma("wal_checkpoint", "truncate")
        assert Path(f"{path_of(host)}-wal").stat().st_size == 0
    finally:
        released.set()
        watch.close()


def test_a_watcher_hears_the_folds_of_a_refilled_archive(folded, sidecar):
    (host, history), told = folded, SimpleQueue()
    with closing(Watch(Library(sidecar.home), told.put, lambda name: False)) as watch:
        watch.set(host.session_id, None, wanted=True)
        closed(host).write_bytes(b"damage" * 1_000)
        again = resent(host, history)
        compress(again, "m1", "m10")
        again.view(history)
        assert told.get(timeout=30).fold_id == "f2"
