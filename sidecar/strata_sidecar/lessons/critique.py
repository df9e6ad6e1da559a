"""What the model is asked in `verify` mode."""

import re

from strata_sidecar.lessons.speech import own_sentences
from strata_sidecar.lessons.tags import Tag

MOST_IN_A_SESSION = 4

_TAG = "[VERIFY: CONFIRMED|REFUTED|UNCERTAIN; conf=0-1; lesson=a reusable rule or none; fix=…; reason=…]"
GUIDANCE = f"Before a final answer, argue against it, and test it if you can. End with {_TAG}"

_OPENING = "[Strata: review your last answer.]"
_ASKED = re.compile(
    r"[/\[#]critique\b|\bself-(?:critique|review)\b|^(?:please |now |then )?critique\W*$|\bforce (?:a )?critique\b"
    r"|\b(?:critique|double[- ]check) (?:yourself|your (?:own |last )?(?:answer|work))"
    r"|自我(?:批评|批判|审查|检查)|(?:复查|反思|复核)一?下?你的",
    re.I,
)
_DECLINED = re.compile(r"\b(?:don't|do not|no|never|without|skip)\b|不[要用必]|别|无需", re.I)


def request(tag: Tag | None, forced: bool) -> str:
    if forced:
        cause = "The user asked for a critique."
    elif tag:
        cause = "You refuted it yourself." if tag.claim == "refuted" else "You were not sure of it."
    else:
        cause = "Nothing has checked it."
    return (
        f"{_OPENING} {cause} Critique it: name its most likely mistake, and test for that if you can."
        f" Fix what is wrong, and do no other work. Then give the final answer, and end with: {_TAG}"
    )


def is_ours(text: str) -> bool:
    return _OPENING in text[:200]


def is_asked_for(text: str) -> bool:
    found = filter(None, map(_ASKED.search, own_sentences(text)))
    return any(not _DECLINED.search(asked.string, 0, asked.start()) for asked in found)
