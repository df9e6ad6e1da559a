"""A disk that is full or read-only, and a data directory with an awkward name."""

import os
import sys
from contextlib import contextmanager

import pytest

from strata_protocol.errors import Code
from support.archives import closed, originals, path_of, refusal, resent, set_aside, text_at
from support.chats import chat
from support.pipe import SERVE, Host, Sidecar
from support.work import compress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses prlimit and setpriv")


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    """Bound by permissions even when root runs it, and in a locale that has only ASCII."""
    bound = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override") if os.geteuid() == 0 else ()
    home = tmp_path_factory.mktemp("disk") / "Données de l'été 100% 数据 #1?"
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with Sidecar(home, (*bound, *SERVE), env=plain) as process:
        yield process


@contextmanager
def no_file_above(sidecar, size):
    import resource

    limits = resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(*paths):
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def assert_names(error, path):
    assert error.code == Code.ARCHIVE_UNAVAILABLE
    assert path.name in error.message and "free space" in error.message


def test_neither_the_locale_nor_the_directorys_name_matters(sidecar, session_id):
    sidecar.home.mkdir(exist_ok=True)
    (sidecar.home / "config.toml").write_bytes('\ufeff\r\n\r\nguidance = """Été\r\n数据"""\r\n\r\n'.encode())
    host = Host(sidecar, session_id + "数据")
    host.view([{"role": "user", "content": "Où est 缓存失效?"}])
    assert host.call("strata/manifest", dialect="openai-chat")["guidance"] == "Été\n数据"
    assert host.tool("search_context", query="缓存失效")["hits"][0]["snippet"] == "Où est 缓存失效?"
    assert closed(host).exists()


def test_on_a_full_disk_nothing_new_is_hidden_and_work_resumes(folded, sidecar):
    host, history = folded
    assert compress(host, "m21", "m30")["status"] == "accepted"
    with no_file_above(sidecar, 1):
        assert_names(refusal(host.view, chat(40)), path_of(host))
        assert_names(refusal(compress, host, "m41", "m50"), path_of(host))
        assert refusal(Host, sidecar, "new on a full disk").code == Code.ARCHIVE_UNAVAILABLE
        assert originals(host, len(history)) == history
        assert host.tool("search_context", query="src/part2/file3.py")["hits"][0]["ref"] == "m6"
        assert [fold["foldId"] for fold in host.landed] == ["f1"]
    host.view(longer := chat(35))
    assert [fold["foldId"] for fold in host.landed] == ["f1", "f2"]
    assert text_at(host, "m70") == longer[70]["content"]
    assert Host(sidecar, "new on a full disk").view(chat(1)) == chat(1)


def test_a_stored_session_can_be_read_on_a_full_disk(folded, sidecar):
    host, history = folded
    path = closed(host)
    with no_file_above(sidecar, 1):
        assert originals(host, len(history)) == history
        assert_names(refusal(Host, sidecar, host.session_id), path)
    assert (resent(host, history).edits, set_aside(path)) == (host.edits, [])


def test_a_fork_that_does_not_fit_can_be_made_later(folded, sidecar, session_id):
    host, _ = folded
    host.view(history := chat(300))
    with no_file_above(sidecar, 100_000):
        assert refusal(Host, sidecar, "large fork", parentSessionId=session_id).code == Code.ARCHIVE_UNAVAILABLE
    assert Host(sidecar, "large fork", parentSessionId=session_id).opened["length"] == len(history)


@pytest.mark.parametrize("what", ["directory", "file", "both"])
def test_a_read_only_session_can_be_read_and_searched_and_later_resumed(folded, sidecar, what):
    host, history = folded
    path = closed(host)
    with read_only(*{"directory": [path.parent], "file": [path], "both": [path.parent, path]}[what]):
        assert_names(refusal(Host, sidecar, host.session_id), path)
        assert_names(refusal(compress, host, "m21", "m30"), path)
        assert text_at(host, "m6") == history[6]["content"]
        assert host.tool("search_context", query="src/part2/file3.py")["hits"][0]["ref"] == "m6"
    assert compress(host, "m21", "m30")["status"] == "accepted"
    assert originals(resent(host, chat(31)), 63) == chat(31)
