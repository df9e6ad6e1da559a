"""Times each command from start to exit, against starting Python and doing nothing.

Usage: python tests/benchmarks/commands.py [COPIES [SESSIONS]]

The session is the bundled sample, COPIES times over, after a host has run it. It is the newest of SESSIONS.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from strata_protocol.host import OpenParams, SessionParams, SyncParams
from strata_sidecar import transcripts
from strata_sidecar.service import Service
from strata_sidecar.transcripts.replay import SAMPLE, stops

RUNS = 7
TARGET_MS = 250
QUICK = [
    "--help",
    "sessions",
    "sessions --json",
    "status",
    "budget --wanted 2000",
    "search timezone offset",
    "show m6",
    "show f1 --full",
    "export",
    "pin m1",
    "gc --older-than 30d --dry-run",
    "doctor --session main",
    "purge spare --yes",
]
COUNTING = ["budget saved.jsonl", "import saved.jsonl"]


def populate(home, workspace, copies, sessions):
    (sample,) = transcripts.read(SAMPLE).conversations
    long = transcripts.Conversation(sample.format, sample.dialect, sample.messages * copies)
    service = Service(home)
    for name in ("spare", *(f"other-{number}" for number in range(sessions - 2)), "main"):
        place = workspace if name in ("spare", "main") else workspace.parent / "elsewhere"
        service.open(OpenParams(name, sample.dialect, 128_000, workspace=str(place)))
        done, head = 0, None
        for length, turn_end in stops(long) if name == "main" else [(20, True)]:
            result, _ = service.sync(SyncParams(name, done, long.messages[done:length], head, turn_end=turn_end))
            done, head = length, result.head
        service.close(SessionParams(name))
    service.shutdown()
    return service.library.path("spare"), len(long.messages)


def median_ms(command, before=lambda: None):
    times = []
    for _ in range(RUNS):
        before()
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(1_000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(root, copies=1, sessions=20):
    os.environ.update(STRATA_HOME=str(root / "home"), PYTHONPYCACHEPREFIX=str(root / "bytecode"))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    (workspace := root / "project").mkdir()
    os.chdir(workspace)
    spare, messages = populate(root / "home", workspace, copies, sessions)
    backup = shutil.copy2(spare, root)
    strata = [sys.executable, "-m", "strata_sidecar"]
    subprocess.run([*strata, "export", "-o", "saved.jsonl"], check=True)
    idle = median_ms([sys.executable, "-c", ""])
    print(f"{messages:,} messages, among {sessions} sessions. Python alone takes {idle:.0f} ms. Medians of {RUNS}.")
    for line in QUICK + COUNTING:
        took = median_ms([*strata, *line.split()], lambda: shutil.copy2(backup, spare))
        note = "counts tokens" if line in COUNTING else f"over {TARGET_MS} ms" * (took > TARGET_MS)
        print(f"{line:<32}{took:>7.0f} ms{took / idle:>7.1f} x  {note}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        measure(Path(scratch), *map(int, sys.argv[1:]))
