import pytest

from support.dsh import Dsh


@pytest.fixture(scope="session")
def dsh_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("harness")
    Dsh(root).strata("install", "dsh")
    return root


@pytest.fixture
def dsh(dsh_root, home, tmp_path):
    """DeepSeek Harness with Strata installed, in an empty workspace and with an empty archive."""
    harness = Dsh(dsh_root)
    harness.workspace = tmp_path
    return harness
