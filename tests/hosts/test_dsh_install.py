"""`strata install dsh` and `strata uninstall dsh`, against the harness's own plugin manager."""

import json
import os
import sys
from pathlib import Path

import pytest

from support.dsh import TOOLS, Dsh
from support.model import ScriptedModel

pytestmark = pytest.mark.hosts


@pytest.fixture
def bare(tmp_path):
    """A harness that has been used, but not with Strata."""
    dsh = Dsh(tmp_path)
    for profile in ("headless", "web"):
        dsh.call("dsh", "--profile", profile, "--dump-config")
    (dsh.home / "cordis.patch.yml").write_text("# Mine.\n[]\n")
    return dsh


def configuration(dsh):
    """Every file and link, apart from the plugin manager's logs."""
    paths = (path for path in dsh.home.rglob("*") if ".plugin-manager" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_removal_leaves_every_file_as_it_was(bare):
    before = configuration(bare)
    assert "headless, web" in bare.strata("install", "dsh").stdout
    bare.strata("install", "DSH")
    assert "strata-dsh" in bare.call("dsh", "--profile", "web", "--dump-config").stdout
    assert "removed" in bare.strata("uninstall", "dsh").stdout
    assert configuration(bare) == before
    assert "not installed" in bare.strata("uninstall", "dsh").stdout


def test_removal_keeps_a_plugin_that_was_added_since(bare, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "package.json").write_text(json.dumps({"name": "other", "dsh": {"bundle": {"patch": "./patch.yml"}}}))
    (other / "patch.yml").write_text("[]")
    bare.strata("install", "dsh")
    bare.call("dsh", "plugin", "--profile", "web", "add", other)
    bare.strata("uninstall", "dsh")
    manifest = json.loads((bare.home / "profiles" / "web" / "package.json").read_text())
    assert list(manifest["dependencies"]) == ["other"]
    assert manifest["dsh"]["profile"]["bundles"][2:] == ["other"]


@pytest.mark.parametrize("program", ["dsh", "pnpm"])
def test_a_missing_program_is_named_and_nothing_is_left(bare, program):
    before = configuration(bare)
    folders = bare.env["PATH"].split(os.pathsep)
    bare.env["PATH"] = os.pathsep.join(folder for folder in folders if not Path(folder, program).exists())
    done = bare.strata("install", "dsh", check=False)
    assert done.returncode == 1
    assert program in done.stderr
    assert "Traceback" not in done.stderr
    assert configuration(bare) == before


def test_the_plugin_installs_from_a_wheel(tmp_path, wheel_site):
    dsh = Dsh(tmp_path)
    dsh.env["PYTHONPATH"] = str(wheel_site)
    located = dsh.call(sys.executable, "-c", "import strata_sidecar; print(strata_sidecar.__file__)").stdout
    assert located.startswith(str(wheel_site))
    offline = dsh.env  # npm needs the user's own settings to fetch vscode-jsonrpc, which a wheel does not hold.
    dsh.env = os.environ | offline | {"HOME": os.environ["HOME"], "npm_config_offline": "false"}
    dsh.strata("install", "dsh")
    dsh.env = offline
    with ScriptedModel(["Done."]) as model:
        dsh.run(model, "Work.")
    assert set(model.requests[0].tool_names) >= TOOLS
