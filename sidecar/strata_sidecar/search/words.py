"""Text as the index should see it: names split at their humps, and unspaced scripts split into characters."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
"""Thai, Lao, Burmese, Khmer, kana, Han, and Hangul, whose particles stick to its words."""
SHORTEST_SPELLING, LONGEST_SPELLING = 3, 64
WORD = re.compile(r"[^\W_]+")

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SYMBOL = re.compile(r"[^\x00-\x7f](?<!\w)")
_HUMP = re.compile(r"([A-Z])(?:(?<=[a-z0-9][A-Z])|(?<=[A-Z]{2})(?=[a-z])(?!s\b))")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_AFTER_ESCAPE = re.compile(r"\\[nrt](\w[\w./-]*)")
_ACCENTED = re.compile("[\u00c0-\u024f\u1e00-\u1eff\uff01-\uff5e]")
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def cleaned(text: str) -> str:
    """Without what would stick to a word: colour codes, emoji, and the characters of an unspaced script."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if not text.isascii():
        text = _SYMBOL.sub(" ", unicodedata.normalize("NFKC", text))
        text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text


def split_humps(text: str) -> str:
    """`parseHTTPHeader` becomes `parse HTTP Header`."""
    chunks = _HUMP.split(text)
    chunks[1::2] = [" " + capital for capital in chunks[1::2]]
    return "".join(chunks)


def pieces(text: str) -> list[str]:
    """The words that the index holds for this text, in order."""
    return WORD.findall(split_humps(cleaned(text)).lower())


def phrase(words: Sequence[str]) -> str:
    """For FTS5. The words hold only letters and digits."""
    return f'"{" ".join(words)}"'


def index_words(text: str, seen: set[bytes]) -> str:
    """What FTS5 is given for a passage. Its words, as they were spelled, are added to `seen`."""
    if "\\" in text:  # in JSON that a tool printed, `\nfoo` is the word `foo`
        text = " ".join([text, *_AFTER_ESCAPE.findall(text)])
    words = cleaned(text).encode().translate(_ONLY_WORDS).split()
    seen.update(words)
    return split_humps(b" ".join(words).decode())


def spellings(seen: set[bytes]) -> Iterator[str]:
    """The words against which typos and parts of names are resolved: whole, and by their humps."""
    whole = b" ".join(seen).decode()
    for word in {*WORD.findall(whole), *WORD.findall(split_humps(whole))}:
        if SHORTEST_SPELLING <= len(word) <= LONGEST_SPELLING and not word.isdigit():
            yield word


def shape(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace").translate(None, b"0123456789 \t\r\n"))


def folded(text: str) -> str:
    """Without capitals and accents, and every character still in its place."""
    if not text.isascii():
        text = _ACCENTED.sub(lambda letter: unicodedata.normalize("NFKD", letter[0])[0], text)
    return text.lower()
