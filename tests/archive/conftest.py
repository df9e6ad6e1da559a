import pytest

from support.archives import QUIET
from support.chats import chat
from support.pipe import Host, Sidecar
from support.work import compress


@pytest.fixture(scope="package")
def sidecar(tmp_path_factory):
    """Apart from the one that other tests share, since these leave damaged files behind."""
    with Sidecar(tmp_path_factory.mktemp("harmed-home")) as process:
        yield process


@pytest.fixture
def folded(sidecar, session_id):
    """A host whose m1 to m10 are hidden in f1, and its history."""
    host, history = Host(sidecar, session_id, settings=QUIET), chat(30)
    host.view(history)
    assert compress(host, "m1", "m10")["folds"] == ["f1"]
    assert history[6] not in host.view(history)
    return host, history
