"""Filler work, for tests that need a conversation to grow."""

import random

from support.natives import assistant, step, user
from support.pipe import Host

WORDS = "parser cache index buffer queue socket handler reader schema worker router filter bundle ledger".split()  # noqa: SIM905


def log(seed, lines=60):
    """About 14 tokens a line, and no two alike."""
    rng = random.Random(seed)
    return "\n".join(
        f"[{at:04}] {' '.join(rng.choices(WORDS, k=6))} took {rng.randrange(900)} ms" for at in range(lines)
    )


def chores(dialect, first, count, lines=60):
    """`count` steps of shell work."""
    return [
        message
        for number in range(first, first + count)
        for message in step(dialect, "bash", {"command": f"./job {number}"}, log(number, lines), id=f"call_{number}")
    ]


def turn(dialect, number, steps=4, lines=60):
    ask = user(dialect, f"Please run batch {number} and tell me how it went.")
    return [ask, *chores(dialect, 100 * number, steps, lines), assistant(dialect, f"Batch {number} has finished.")]


def grow(host, history, more):
    """Adds messages, syncing wherever the model would be called. Returns the last view."""
    view = None
    for message in more:
        history.append(message)
        if message.get("role") != "assistant" and message.get("type") not in ("function_call", "reasoning"):
            view = host.view(history)
    return view


def compress(host, start, end, summary="Some work was done.", force=True):
    ranges = [{"start": start, "end": end, "summary": summary}]
    return host.call("compress", arguments={"ranges": ranges}, force=force)


def buried(sidecar, name, opening, steps=30, window=24_000, dialect="openai-chat", **options):
    """The host, the history and the view once `opening` lies under folds."""
    host, history = Host(sidecar, name, dialect, contextWindow=window, **options), [user(dialect, "Start."), *opening]
    host.view(history)
    for first in range(0, steps, 2):
        history += chores(dialect, first, 2)
        view = host.view(history)
    assert any(edit["kind"] == "fold" for edit in host.edits)
    return host, history, view
