import functools

import pytest

from support.learning import Chat
from support.pipe import Sidecar


@pytest.fixture
def chat(sidecar, tmp_path):
    """Starts a conversation in this test's own workspace."""
    return functools.partial(Chat, sidecar, tmp_path)


@pytest.fixture
def own(home):
    """A sidecar on the data directory that commands see."""
    with Sidecar(home) as process:
        yield process
