"""Histories that no well-behaved host would send."""

import copy

from support.histories import conversation
from support.natives import Call, assistant, reply, results, system, user
from support.work import log

_JUNK = (None, "", " ", 0, -1, True, 1.5, [], {}, [None], [[]], [{}], "\ud83d", "{", "text", "tool_result", 10**30)


def jumble(rng, dialect, count):
    """Well-formed messages of any size, in any order: results come late, twice or never."""
    history, open_calls = [], []
    kinds = rng.sample(["user", "answer", "call", "result", "step", "step", "system"], rng.randint(1, 7))
    for number in range(count):
        text = log(rng.random(), rng.choice([1, 1, 5, 40, 400]))
        calls = [Call(f"c{rng.randrange(number + 1)}_{at}", "bash", {"command": "./job"}, text) for at in range(2)]
        thought = f"Thought {number}" if dialect != "openai-chat" and rng.random() < 0.5 else ""
        match rng.choice(kinds):
            case "user":
                history.append(user(dialect, text))
            case "answer":
                history.append(assistant(dialect, text))
            case "call":
                history += reply(dialect, "", calls, thought=thought)
                open_calls.append(calls)
            case "result":
                history += results(dialect, open_calls.pop() if open_calls else calls)
            case "step":
                history += reply(dialect, "", calls, thought=thought) + results(dialect, calls, rng.choice(["", "Hm."]))
            case "system" if dialect == "anthropic":
                aside = {"role": "system", "content": log(number, 2)}
                history += [user(dialect, text), aside, assistant(dialect, f"Noted {number}.")]
            case "system":
                history += system(dialect, log(number, 2))
    return history


def mangled(rng, dialect, steps):
    """A conversation in which fields have been removed or given values of the wrong type, though each has its role."""
    history = copy.deepcopy(conversation(dialect, rng.random(), steps, reasoning=True, awkward=True))
    for message in rng.sample(history, len(history) // 2):
        holder, key = rng.choice(list(_fields(message)))
        if holder is message and key in ("role", "type"):
            continue
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(rng.choice(_JUNK))
    return history


def _fields(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _fields(value[key])
