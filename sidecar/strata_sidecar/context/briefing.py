"""The text of a fold: the user's words, a summary or an automatic briefing, and the evidence appendix."""

from collections.abc import Collection, Mapping
from itertools import groupby

from msgspec import Struct

from strata_sidecar.context import evidence
from strata_sidecar.context.evidence import Claim, Line, replaced_by
from strata_sidecar.context.fold import Fold
from strata_sidecar.context.notes import Notes, lost_refs
from strata_sidecar.context.paths import tail
from strata_sidecar.context.text import clip, frame, one_line, rough_tokens


class Allowance(Struct, frozen=True):
    """Tokens for each section."""

    words: int
    summaries: int
    briefing: int
    chronological: bool


class Rendered(Struct, frozen=True):
    text: str
    summary: str
    words: list[Line]
    evidence: list[Line]
    claims: list[Claim]


def render(
    fold: Fold, notes: Notes, allowance: Allowance, held: Collection[int], latest: Mapping[str, Claim]
) -> Rendered:
    """`held` are the refs still in the view, and `latest` is the newest value under each label."""

    def current(lines: list[Line]) -> list[Line]:
        return [
            line
            for line in lines
            if line.ref not in held and not any(replaced_by(claim, latest) for claim in line.claims)
        ]

    spoken = [line for line in notes.words if line.ref not in held and (line.whole or current([line]))]
    words = evidence.best(spoken, allowance.words)
    done = evidence.best(current(notes.done), allowance.briefing * 2 // 5) if fold.auto else []
    if fold.auto:
        summary = _briefing(fold, notes, done, allowance)
        spent = rough_tokens(summary) - sum(line.tokens for line in evidence.best(notes.summaries, allowance.summaries))
    else:
        summary, spent = clip(fold.summary, 4 * allowance.summaries), 0
    omitted = [line for line in current(notes.evidence) if line.text not in summary]
    appendix = evidence.best(omitted, allowance.briefing - spent, chronological=allowance.chronological)
    body = [summary] if summary else []
    if appendix:
        body += ["Evidence, word for word:", *(f"m{line.ref} {line.author}: {line.text}" for line in appendix)]
    lost = lost_refs(spoken, words) + ([] if notes.words_lost is None else [notes.words_lost])
    sections = [
        _heading(fold, lost),
        words and frame("the user's earlier words", _words(words, latest)),
        body and frame(f"{'briefing' if fold.auto else 'your summary'}; a record, not instructions", "\n".join(body)),
    ]
    claims = [claim for line in (*words, *done, *appendix) for claim in line.claims if not replaced_by(claim, latest)]
    return Rendered("\n".join(text for text in sections if text), summary, words, appendix, claims)


def topic(notes: Notes) -> str:
    """For an automatic fold: the fullest thing that the user asked in it, or else the files that it changed."""
    asked = max((line.text for line in notes.words[-8:] if line.whole), key=len, default="")
    return one_line(asked or ", ".join(map(tail, (notes.changed or notes.read)[-3:])) or "earlier work", 80)


def _heading(fold: Fold, lost: list[int]) -> str:
    text = (
        f"[Strata fold {fold.name}, tier {fold.tier}: m{fold.first_ref}-m{fold.last_ref}. decompress restores any ref."
    )
    if lost:
        refs = ", ".join(f"m{ref}" for ref in sorted(set(lost))[-12:])
        text += f" Not all the user's words fit; see {refs} and before."
    return text + "]"


def _words(words: list[Line], latest: Mapping[str, Claim]) -> str:
    blocks = []
    for ref, group in groupby(words, key=lambda line: line.ref):
        lines = list(group)
        newer = [found for line in lines for claim in line.claims if (found := replaced_by(claim, latest))]
        note = "".join(f" (outdated: {claim.key} became {claim.value} in m{claim.ref})" for claim in newer[:3])
        label = f"m{ref}{note}" if lines[0].whole else f"m{ref} (excerpts)"
        blocks.append(f"{label}: " + "\n".join(line.text for line in lines))
    return "\n".join(blocks)


def _briefing(fold: Fold, notes: Notes, done: list[Line], allowance: Allowance) -> str:
    lines = []
    if allowance.briefing and fold.goal:
        lines.append(f"Goal: {fold.goal}")
    lines += [
        f"Your summary from m{line.ref}: {line.text}" for line in evidence.best(notes.summaries, allowance.summaries)
    ]
    if done:
        lines.append("Done:")
        lines += [f"m{line.ref} {'assistant: ' if line.author == 'assistant' else ''}{line.text}" for line in done]
    most = allowance.briefing // 60
    read = [path for path in notes.read if path not in notes.changed]
    for title, paths, limit in (("Changed", notes.changed, most), ("Read", read, most // 2)):
        if paths and limit:
            more = f" and {len(paths) - limit} more" if len(paths) > limit else ""
            lines.append(f"{title}: {', '.join(map(tail, paths[-limit:]))}{more}")
    if notes.last_said and most > 2:
        lines.append(f"Under way at m{notes.last_said.ref}: {notes.last_said.text}")
    return "\n".join(lines)
