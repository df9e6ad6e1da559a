"""Kills the sidecar at random moments under load, and fails if anything that it acknowledged is lost.

Usage: python tests/benchmarks/crashes.py [KILLS [SEED]]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.crashing import crash


def main(kills=200, seed=1):
    with tempfile.TemporaryDirectory() as home:
        cut = crash(Path(home), kills, seed)
        sessions = len(list(Path(home).glob("sessions/*.db")))
    print(f"{kills} kills over {sessions} sessions lost nothing. They fell during: {dict(cut.most_common())}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
