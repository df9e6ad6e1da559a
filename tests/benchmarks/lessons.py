"""Times recall among 10,000 lessons, and what memory adds to a step and to a long load.

python tests/benchmarks/lessons.py [LESSONS]
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from strata_protocol.host import OpenParams, SyncParams
from strata_sidecar.lessons import Evidence, Lesson, errors, recall
from strata_sidecar.lessons.store import Store
from strata_sidecar.lessons.terms import worded
from strata_sidecar.service import Service

RECALL_LIMIT_MS = 5
rng = random.Random(0)
WORDS = ["".join(rng.choices("bcdfgklmnprstvz", k=3)) + rng.choice("aou") for _ in range(3_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count):
    """Common and rare, as in real text."""
    return " ".join(rng.choices(WORDS, cum_weights=FREQUENCIES, k=count))


def milliseconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return 1e3 * (time.perf_counter() - start)


def turn(number):
    yield {"role": "user", "content": f"Please {words(12)}."}
    for at, command in enumerate((f"cat m{number}.py", f"./job {number}", "git status", "pytest -q")):
        call = {"name": "bash", "arguments": json.dumps({"command": command})}
        yield {"role": "assistant", "tool_calls": [{"id": f"c{number}-{at}", "type": "function", "function": call}]}
        output = "\n".join([*(words(6) for _ in range(10)), "3 passed in 0.1s"])
        yield {"role": "tool", "tool_call_id": f"c{number}-{at}", "content": output}
    yield {"role": "assistant", "content": words(30)}


def fill(store, workspace, count):
    for number in range(count):
        error = f"ValueError: case {number}"
        fix = f'`pytest` failed with "{error} {words(4)}". It passed after running `make {words(2)}`.'
        kind, text, keys = (
            ("fix", fix, [errors.key(error)]) if number % 2 else ("instruction", f"Always {words(7)}", [])
        )
        evidence = [Evidence("filler", ["m0"], kind, "for", text)]
        store.put(worded(Lesson("", kind, "trusted", evidence, workspace=workspace, keys=keys), text))


def time_recall(home, count):
    """Returns the slowest median."""
    with closing(Store(home)) as store:
        with store.transaction():
            fill(store, str(home), count)

        def timed(find, what):
            with store.transaction(write=False):
                assert find(store, str(home), what)

        cases = {
            "a request of 12 words": [(recall.for_request, f"test {words(11)}") for _ in range(200)],
            "a request of 400 words": [(recall.for_request, f"test {words(399)}") for _ in range(200)],
            "an error": [(recall.for_errors, [f"ValueError: case {rng.randrange(1, count, 2)}"]) for _ in range(200)],
        }
        medians = []
        for name, calls in cases.items():
            times = sorted(milliseconds(timed, *call) for call in calls)
            medians.append(times[100])
            print(
                f"recall for {name}, among {count:,}: median {times[100]:.2f} ms, 95th percentile {times[190]:.2f} ms"
            )
    return max(medians)


def time_syncs(home):
    """The two modes take turns, so that they meet the same load on the machine."""
    service = Service(home)
    history = [message for number in range(2_000) for message in turn(number)]
    steps, heads, base = {"off": [], "observe": []}, {}, 0

    def sync(name, start, end):
        heads[name] = service.sync(SyncParams(name, start, history[start:end], head=heads.get(name)))[0].head

    for mode, name in itertools.product(steps, ("{}", "{}-load")):
        service.open(
            OpenParams(name.format(mode), "openai-chat", 200_000, workspace=str(home), settings={"memory": mode})
        )
    for end in (at for at, message in enumerate(history[:1_000]) if message["role"] == "assistant"):
        for mode, times in steps.items():
            times.append(milliseconds(sync, mode, base, end))
        base = end
    loads = [milliseconds(sync, f"{mode}-load", 0, len(history)) for mode in steps]
    service.shutdown()
    for name, (off, on) in (("a step", map(statistics.median, steps.values())), (f"{len(history):,} messages", loads)):
        print(f"{name}: {off:.2f} ms with memory off, {on:.2f} ms with it on ({on / off:.2f}x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        slowest = time_recall(Path(folder).resolve(), int(sys.argv[1]) if sys.argv[1:] else 10_000)
        time_syncs(Path(folder).resolve())
    sys.exit(f"Recall took more than {RECALL_LIMIT_MS} ms." if slowest > RECALL_LIMIT_MS else 0)
