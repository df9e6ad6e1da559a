"""Conversations that teach something, and what the next one is shown of it."""

import itertools
import json

from strata_sidecar import lessons
from support.natives import assistant, step, user
from support.pipe import Host

NO_YAML = "E   ModuleNotFoundError: No module named 'yaml'\n1 error in 0.12s"
WRONG_SUM = "E       assert -1 == 3\nFAILED tests/test_calc.py::test_add - assert -1 == 3\n1 failed, 2 passed in 0.03s"
PASSED = "3 passed, 0 failed"
_numbers = itertools.count()


def bash(command, output="", failed=False):
    return "bash", {"command": command}, output, failed


def edit(path, old, new):
    return "edit", {"path": path, "old_string": old, "new_string": new}, "Edited.", False


INSTALL_YAML = [bash("pytest", NO_YAML), bash("pip install pyyaml", "Installed pyyaml"), bash("pytest", PASSED)]
MEND_SUM = [bash("pytest", WRONG_SUM), edit("calc.py", "return a - b", "return a + b"), bash("pytest", PASSED)]


def tag(claim="CONFIRMED", conf=0.9, lesson="none"):
    return f"Done.\n[VERIFY: {claim}; conf={conf}; lesson={lesson}; fix=none; reason=I looked]"


class Chat:
    """Syncs wherever a host would, and checks that each view only appends to the last."""

    def __init__(self, sidecar, workspace, memory=None, dialect="openai-chat", name=None, **options):
        self.dialect, self.workspace, self.history, self.view = dialect, workspace and str(workspace), [], []
        self.name = name or f"chat-{next(_numbers)}"
        self.host = Host(sidecar, self.name, dialect, workspace=self.workspace, settings={"memory": memory}, **options)

    def add(self, *messages, **options):
        """Returns the text of any lessons that this sync appended."""
        before = [edit["id"] for edit in self.host.edits]
        self.history += messages
        last, self.view = self.view, self.host.view(self.history, **options)
        assert self.view[: len(last)] == last
        added = [edit for edit in self.host.edits if edit["kind"] == "lessons" and edit["id"] not in before]
        return "".join(_text(message) for edit in added for message in edit["messages"])

    def ask(self, text, **options):
        return self.add(user(self.dialect, text), **options)

    def do(self, *calls):
        shown = ""
        for tool, arguments, output, failed in calls:
            shown += self.add(*step(self.dialect, tool, arguments, output, f"call_{next(_numbers)}", failed=failed))
        return shown

    def answer(self, text="Done."):
        """Ends the turn, and returns any follow-up."""
        self.add(assistant(self.dialect, text), turnEnd=True)
        return (self.host.result.get("followUp") or {}).get("text")

    def turn(self, request, *calls, answer="Done."):
        self.ask(request)
        self.do(*calls)
        return self.answer(answer)

    def lessons(self, status="trusted"):
        return [one for one in lessons.listed(self.host.sidecar.home, self.workspace) if one.status == status]

    def texts(self, status="trusted"):
        return [one.text for one in self.lessons(status)]


def _text(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(block.get("text") or json.dumps(block) for block in content)
