"""What a lesson is for and against, so that a repetition and a reversal can be told from something new."""

import re

from msgspec import Struct

from strata_sidecar.lessons.terms import CHOICES, terms

_MARKER = re.compile(
    r"(?P<against>\b(?:never|not|no longer|no|don'?t|avoid|stop|instead of|rather than|over)\b|n't\b"
    r"|而不是|而非|不要|不用|不再|不许|不能|不得|不是|禁止|切勿|绝不|(?<![分区特类级识性])别)"
    r"|(?P<scope>\b(?:before|after|when|whenever|if|unless|without|for|in|on|to|under|inside)\b|在)"
    r"|(?P<reason>\b(?:because|since)\b|因为)|[,;:，；：。]|\. |\b(?:but|always)\b|而是",
    re.I,
)
_SWITCH = re.compile(r"\b(?:instead|any ?more|no longer|stop|switch\w*)\b|改用|不再|别再", re.I)
_USE_FOR = re.compile(r"\buse `?([\w.-]*[^\Ws])`? (?:for|as) (.+)", re.I)
_VALUE = re.compile(r"(?<![\w./-])(?=[\w.-]{0,60}[\d/])[\w./-]+", re.ASCII)
_ALIKE = 0.75


class Stance(Struct, frozen=True):
    text: str
    wanted: frozenset[str]
    unwanted: frozenset[str]
    scope: frozenset[str]
    """Where or when it holds."""


def stance(text: str) -> Stance:
    choices = [choice for choice in CHOICES if not choice.rivals.isdisjoint(terms(text))]
    rivals = {term for choice in choices for term in choice.rivals}
    implied = {term for choice in choices for term in choice.purpose}
    found: dict[str, set[str]] = {"for": set(), "against": set(), "scope": set(), "reason": set()}
    side, place, start = "for", "for", 0
    for marker in [*_MARKER.finditer(text), None]:
        for term in terms(text[start : marker.start() if marker else None]):
            if term not in implied:
                found[side if term in rivals and place == "scope" else place].add(term)
        if marker:
            place, start = marker.lastgroup or "for", marker.end()
            side = place if place in ("for", "against") else side
    return Stance(text, frozenset(found["for"]), frozenset(found["against"] - found["for"]), frozenset(found["scope"]))


def reverses(new: Stance, old: Stance) -> bool:
    """A newer rule with a narrower scope is an exception to the old one, and both stand."""
    covers = new.scope <= old.scope or (not old.scope and bool(_SWITCH.search(new.text)))
    banned = bool(new.unwanted) and new.unwanted <= old.wanted
    allowed = bool(old.unwanted) and old.unwanted == new.wanted
    return (covers and (banned or allowed or _picks_a_rival(new, old))) or _changes_a_value(new.text, old.text)


def repeats(new: Stance, old: Stance) -> bool:
    if new.wanted & old.unwanted or new.unwanted & old.wanted or bool(new.wanted) != bool(old.wanted):
        return False
    if new.wanted and (new.wanted, new.scope) == (old.wanted, old.scope):
        return new.unwanted <= old.unwanted or old.unwanted <= new.unwanted
    fewer, more = sorted((one.wanted | one.unwanted | one.scope for one in (new, old)), key=len)
    return bool(fewer) and fewer <= more and len(fewer) >= _ALIKE * len(more)


def _picks_a_rival(new: Stance, old: Stance) -> bool:
    for choice in CHOICES:
        now, before = new.wanted & choice.rivals, old.wanted & choice.rivals
        if now and before and now.isdisjoint(before) and new.wanted - now <= old.wanted | old.scope:
            return True
    first, second = _USE_FOR.search(new.text), _USE_FOR.search(old.text)
    return bool(first and second and terms(first[1]) != terms(second[1]) and terms(first[2]) == terms(second[2]))


def _changes_a_value(new: str, old: str) -> bool:
    """The same words around another number or path."""
    now, before = ([value.rstrip(".") for value in _VALUE.findall(text)] for text in (new, old))
    if len(now) != 1 or len(before) != 1 or now == before:
        return False
    is_path = "/" in now[0] and not re.search(r"\b(?:never|not|don't)\b|不", new, re.I)
    is_number = now[0].replace(".", "").isdigit()
    return (is_path or is_number) and terms(_VALUE.sub(" ", new)) == terms(_VALUE.sub(" ", old))
