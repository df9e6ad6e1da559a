"""What the scripted model does in DeepSeek Harness, and a plugin that watches."""

import json
import random
import re
import time

from support.dsh import PATIENCE, last_result
from support.model import Call, Reply

DETAIL = "the valve opens at 7319 kilopascals"

_WITNESS = """
import { appendFileSync } from "node:fs";
export const inject = ["strataBudget"];
export function apply(ctx) {
  const record = (entry) => appendFileSync(new URL("witness.jsonl", import.meta.url), JSON.stringify(entry) + "\\n");
  ctx.on("strata/fold-landed", (fold) => record({ fold }));
  ctx.on("agent/status", ({ status }) => record({ [status]: true }));
  ctx.on("agent/turn-stopping", async ({ agent }) => {
    const { pressure, allowance, countTokens } = ctx.strataBudget;
    record({ budget: [pressure(agent), await allowance("witness", 900), await countTokens("one two three")] });
  });
}
"""


class Witness:
    """A second plugin, which writes down what Strata tells it."""

    def __init__(self, dsh):
        dsh.add_plugin("witness", _WITNESS)
        self._path = dsh.workspace / "witness.jsonl"
        self._path.touch()

    def saw(self, key):
        entries = map(json.loads, self._path.read_text().split("\n")[:-1])
        return [entry[key] for entry in entries if key in entry]

    def wait_for_turns(self, count):
        deadline = time.monotonic() + PATIENCE
        while len(self.saw("idle")) < count:
            assert time.monotonic() < deadline, "the turn did not end"
            time.sleep(0.05)


def write_notes(folder, count, lines=170):
    """About 20 tokens a line. The middle of the first file holds DETAIL."""
    rng = random.Random(5)
    words = ["pump", "gauge", "filter", "reading", "steady", "morning", "shift", "checked", "level", "normal", "flow"]
    for number in range(count):
        text = [" ".join(rng.choices(words, k=14)) for _ in range(lines)]
        if number == 0:
            text[lines // 2] = DETAIL
        (folder / f"notes{number}.txt").write_text("\n".join(text))


def read(number, thoughts=0):
    """A step that reads a file. What the model says, unlike tool output, can leave the view only in a fold."""
    said = f"Reading file {number}." + " The readings so far look steady to me." * thoughts
    return Reply(said, [Call("read", {"file_path": f"notes{number}.txt"})])


def use(tool, /, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def _restore(request):
    return use("decompress", id=re.search(r"\bm\d+", last_result(request))[0], match="valve")


def _confirm(request):
    assert DETAIL in last_result(request)
    return "Found it."


RECOVERY = [use("search_context", query="valve kilopascals", tool="read"), _restore, _confirm]
"""Three steps that find DETAIL in the archive and restore it."""
