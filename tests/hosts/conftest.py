import shutil
import subprocess
import sys
from pathlib import Path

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


@pytest.fixture(scope="session")
def wheel_site(tmp_path_factory):
    """This project's wheel, built and unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    (wheel,) = folder.glob("*.whl")
    shutil.unpack_archive(wheel, folder / "site", "zip")
    return folder / "site"
