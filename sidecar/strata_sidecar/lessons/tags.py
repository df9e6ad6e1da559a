"""The self-check tag that ends an answer in `verify` mode."""

import re
from typing import Literal, cast

from msgspec import Struct

from strata_sidecar.lessons.secrets import safe_line
from strata_sidecar.lessons.terms import terms

Claim = Literal["confirmed", "refuted", "uncertain"]

SURE = 0.6
_READ = 6_000
_LONGEST = 300
_OPENING = re.compile(
    r"[\[【][\s*]{0,4}VERIFY[\s*]{0,4}[:：=-]?[\s*]{0,4}(CONFIRMED|REFUTED|UNCERTAIN)\b(?!\s{0,2}[|/]\s{0,2}(?:REF|UNC))",
    re.I,
)
_FIELD = re.compile(r"(?:^|(?<=[;,|；，\s]))(conf(?:idence)?|lesson|fix|reason) ?[=:：]", re.I)
_CONFIDENCE = re.compile(r"(\d{0,3}[.,]?\d{1,9}) ?(%|/ ?10\b)?")
_IN_WORDS = {"high": 0.8, "medium": 0.5, "low": 0.2}
_NOTHING = re.compile(
    r"(?:none|n/?a|nil|null|nothing|no (?:new )?(?:lesson|fix)\w*|not needed|无|没有)\b.{0,12}|<.*>", re.I
)


class Tag(Struct, frozen=True):
    claim: Claim
    confidence: float
    lesson: str
    fix: str

    @property
    def is_sure(self) -> bool:
        return self.claim == "confirmed" and self.confidence >= SURE


def last_tag(answer: str) -> Tag | None:
    """One that is quoted, or that stands in a code block with more of the answer after it, is not the model's own."""
    start = max(len(answer) - _READ, 0)
    for opening in reversed(list(_OPENING.finditer(answer, start))):
        before = answer[: opening.start()]
        body, after = _bracketed(answer[opening.end() :])
        line = before.rpartition("\n")[2].strip()
        enclosed = before.count("```") % 2 or line.endswith("`")
        if line.startswith(">") or line.endswith(('"', "“", "'")) or (enclosed and after.strip("`\n\r .")):
            continue
        _, *pairs = _FIELD.split(body)
        names = (name[:4].lower() for name in pairs[::2])
        fields = dict(reversed(list(zip(names, pairs[1::2], strict=True))))
        lesson, fix = (_stated(fields.get(name, "")) for name in ("less", "fix"))
        return Tag(cast(Claim, opening[1].lower()), _confidence(fields.get("conf", "")), lesson, fix)
    return None


def _bracketed(text: str) -> tuple[str, str]:
    """Up to the bracket that closes the tag, or all if the answer was cut short; and what follows."""
    depth = 1
    for bracket in re.finditer(r"[\[\]【】]", text):
        depth += 1 if bracket[0] in "[【" else -1
        if not depth:
            return text[: bracket.start()], text[bracket.end() :]
    return text, ""


def _confidence(text: str) -> float:
    if not (found := _CONFIDENCE.search(text)):
        return _IN_WORDS.get(text.strip(" ;,*\"'").lower(), 0.0)
    number = float(found[1].replace(",", "."))
    return number / (100 if found[2] == "%" or number > 10 else 10 if found[2] or number > 1 else 1)


def _stated(text: str) -> str:
    text = safe_line(text, _LONGEST).strip(" ;,|；，*")
    text = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
    return text if terms(text) and not _NOTHING.fullmatch(text) else ""
