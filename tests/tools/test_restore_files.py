import base64
import subprocess
from pathlib import Path

import pytest

from support.histories import step, user
from support.natives import png
from support.pipe import Host

CHAT = "openai-chat"
OUTPUT = "one\r\ntwo\0 缓存 \ud83d\n" * 2_000


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "project").mkdir()
    return tmp_path.resolve() / "project"


@pytest.fixture
def host(sidecar, session_id, workspace):
    host = Host(sidecar, session_id, workspace=str(workspace))
    host.view([user(CHAT, "Look.", image=(4, 4)), *step(CHAT, "ls", {}, OUTPUT, "../../outside/x")])
    return host


@pytest.mark.parametrize("arguments", [{"id": "m2", "toFile": True}, {"id": "../../outside/x", "toFile": "../y"}])
def test_the_whole_text_goes_to_a_file_that_git_ignores(host, workspace, arguments):
    subprocess.run(["git", "init", "-q", workspace], check=True)
    result = host.tool("decompress", **arguments)
    path = Path(result["file"])
    assert path.parent == workspace / ".strata" / "restore"
    assert path.read_bytes().decode(errors="surrogatepass") == OUTPUT
    assert str(path) in result["text"]
    assert subprocess.check_output(["git", "-C", workspace, "status", "--porcelain"]) == b""


def test_images_are_written_beside_the_text(host):
    (image,) = Path(host.tool("decompress", id="m0", toFile=True)["file"]).parent.glob("*.png")
    assert image.read_bytes() == base64.b64decode(png(4, 4))


@pytest.mark.parametrize("link", [".strata", ".strata/restore"])
def test_a_linked_folder_is_refused(host, workspace, link):
    outside = workspace.parent / "outside"
    (workspace / link).parent.mkdir(exist_ok=True)
    (workspace / link).symlink_to(outside)
    assert host.tool("decompress", id="m2", toFile=True)["isError"]
    assert list(outside.iterdir()) == []


def test_a_linked_file_is_replaced_and_not_written_through(host, workspace):
    path = Path(host.tool("decompress", id="m2", toFile=True)["file"])
    precious = workspace.parent / "outside" / "precious"
    precious.write_text("keep")
    for link in (path, path.with_name(".gitignore")):
        link.unlink()
        link.symlink_to(precious)
    assert host.tool("decompress", id="m2", toFile=True)["file"] == str(path)
    assert not path.is_symlink()
    assert precious.read_text() == "keep"
