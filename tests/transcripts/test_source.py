"""Files as people really save them."""

import codecs
import gzip
import json

import pytest

from strata_protocol.errors import Code, StrataError
from strata_sidecar.transcripts import Problem, read, source

MESSAGES = [
    {"role": "user", "content": "Rename 配置 to config.\u2028Thanks"},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "And the tests?"},
]
LINES = [json.dumps(message, ensure_ascii=False).encode() + b"\n" for message in MESSAGES]
JSONL = b"".join(LINES)
DOCUMENT = json.dumps(MESSAGES, indent=2, ensure_ascii=False).encode()


@pytest.mark.parametrize("clean", [JSONL, DOCUMENT], ids=["lines", "document"])
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda data: codecs.BOM_UTF8 + data, id="bom"),
        pytest.param(lambda data: data.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda data: b"\n" + data.replace(b"\n", b"\n \r\n\n"), id="blank lines"),
        pytest.param(bytes.rstrip, id="no final newline"),
        pytest.param(lambda data: gzip.compress(codecs.BOM_UTF8 + data), id="gzip"),
        pytest.param(lambda data: source.zstd.compress(data[:30]) + source.zstd.compress(data[30:]), id="zstd frames"),
    ],
)
def test_a_variant_reads_as_the_clean_file_does(saved, clean, change):
    found = read(saved(change(clean)))
    assert ([each.messages for each in found.conversations], found.problems) == ([MESSAGES], [])


@pytest.mark.parametrize("at", [0, 1, 3])
@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (b'{"role": "user", "cont\n', "not valid JSON"),
        (b'{"role": "user", "content": "caf\xe9"}\n', "not UTF-8"),
        (b"[" * 100_000 + b"\n", "nested too deeply"),
        (b'{"note": "no role"}\n', "not a message in the openai-chat dialect"),
        (b"7\n", "not a message in the openai-chat dialect"),
    ],
    ids=["json", "encoding", "depth", "object", "number"],
)
def test_a_damaged_line_is_named_and_the_rest_is_read(saved, at, damage, reason):
    found = read(saved(b"\n", *LINES[:at], damage, *LINES[at:]))
    assert found.conversations[0].messages == MESSAGES
    assert found.problems == [Problem(at + 2, reason)]


def test_a_last_line_cut_anywhere_costs_only_itself(saved):
    for cut in range(1, len(LINES[0]) - 1):
        found = read(saved(JSONL, LINES[0][:cut]))
        assert found.conversations[0].messages == MESSAGES
        assert found.problems == [Problem(4, "the last line is cut short")]


def test_a_lone_surrogate_is_kept(saved):
    message = {"role": "user", "content": "half \ud83d"}
    assert read(saved(message)).conversations[0].messages == [message]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b"\r\n", "is empty"),
        (JSONL.decode().encode("utf-16"), "UTF-16"),
        (JSONL.decode().encode("utf-16-be"), "UTF-16"),
        (gzip.compress(JSONL)[:-12], "compressed and cut short"),
        (gzip.compress(JSONL)[:-8] + bytes(8), "compressed and damaged"),
        (b"# Notes\n\nNothing here.\n", "not JSON or JSON Lines: it breaks at line 1"),
        (DOCUMENT[:-20], "cut short at line 12"),
        (b"[\n" + LINES[0].rstrip() + b",\n" + LINES[1], "cut short"),
        (DOCUMENT.replace(b"Done", b"D\xf6ne"), "line 8 is not UTF-8"),
        (b'{"name": "a package"}', "holds no conversation. Strata reads"),
        (b"[]", "holds no conversation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gets_its_cause(saved, data, says):
    path = saved(data)
    with pytest.raises(StrataError, match=says) as raised:
        read(path)
    assert str(path) in raised.value.message


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(StrataError, match="gone cannot be read"):
        read(tmp_path / "gone")


@pytest.mark.parametrize(
    ("limit", "data"),
    [("MAX_BYTES", gzip.compress(JSONL * 100)), ("MAX_PROBLEMS", JSONL + b"x\n" * 1001)],
    ids=["size after decompression", "damaged lines"],
)
def test_a_file_past_a_limit_is_refused(saved, monkeypatch, limit, data):
    monkeypatch.setattr(source, limit, 1000)
    with pytest.raises(StrataError) as raised:
        read(saved(data))
    assert raised.value.code == Code.TOO_LARGE
