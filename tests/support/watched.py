"""A conversation that one process runs while an editor watches it."""

import sys
import time
from pathlib import Path

import pytest

from support.natives import step, user
from support.pipe import Host
from support.work import compress, log, turn

ROOT = Path(__file__).parents[2]
STRATA = Path(sys.executable).with_name("strata")
PATIENCE = 30
CHAT = "openai-chat"
MARKUP = "$(bug) [run](command:workbench.action.showCommands) **bold** %{1+1}"
MODELINE = "vim: set tabstop=3:"
NEEDLE, NEEDLE_LINE = f"the quokka overflowed {MARKUP} {MODELINE}", 402
OUTPUT = f"{MODELINE}\n{log(1, 399)}\n10%\r50%\r100% 完了 🎉\n{NEEDLE}\n{log(2, 200)}\nthe last line"
"""The text of m2, which takes several pages to restore."""


def editor(name):
    path = ROOT / ".hosts" / "editors" / "bin" / name
    return path if path.exists() else pytest.fail(f"{name} is not installed. Run .ci/editors.")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return value


class Agent(Host):
    def __init__(self, sidecar, session_id, workspace, ask=f"Fix the build {MARKUP}", **options):
        quiet = {"policy": "quiet"}  # So that the only folds are those of the test.
        super().__init__(sidecar, session_id, workspace=str(workspace), contextWindow=64_000, settings=quiet, **options)
        self.history = [
            user(CHAT, ask),
            *step(CHAT, "bash", {"command": "make"}, OUTPUT),
            *turn(CHAT, 1),
            *turn(CHAT, 2),
            user(CHAT, "What now?"),
        ]
        self.step()

    def step(self):
        """The view for the next model call."""
        return self.view(self.history)

    def fold(self, start, end, summary):
        result = compress(self, start, end, summary)
        assert not result["isError"], result["text"]
        self.step()
