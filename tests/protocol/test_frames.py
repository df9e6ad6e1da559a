import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from strata_protocol.errors import Code, StrataError
from strata_protocol.frames import MAX_FRAME_BYTES, FrameParser, frame

GOOD = b'{"id":1,"text":"long enough to outrun any false length"}'


def parsed(stream, step=None):
    parser, step = FrameParser(), step or len(stream)
    items = [item for at in range(0, len(stream), step) for item in parser.feed(stream[at : at + step])]
    return [item.code if isinstance(item, StrataError) else item for item in items]


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text(), min_size=1, max_size=4), st.integers(1, 90), st.sampled_from([None, 2]))
def test_bodies_come_back_however_the_stream_is_cut(texts, step, indent):
    bodies = [json.dumps([text, frame(b"{}").decode()], indent=indent).encode() for text in texts]
    assert parsed(b"".join(map(frame, bodies)), step) == bodies


@pytest.mark.parametrize(
    "headers",
    [
        b"content-length: %d\r\n\r\n",
        b"Content-Length:%d\n\n",
        b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\nContent-Length: %d\r\n\r\n",
        b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n",
        b"\r\n\r\nContent-Length: %d\r\n\r\n",
        b"\xef\xbb\xbfContent-Length: %d\r\n\r\n",
    ],
)
def test_headers_as_clients_write_them(headers):
    assert parsed(headers % len(GOOD) + GOOD) == [GOOD]


@pytest.mark.parametrize("step", [None, 1, 1000])
@pytest.mark.parametrize(
    ("bad", "outcome"),
    [
        (b"Content-Length: %d\r\n\r\n" % (MAX_FRAME_BYTES + 1) + GOOD, Code.TOO_LARGE),
        (b"Content-Length: 100000000000000\r\n\r\n", Code.TOO_LARGE),
        (b"X-Padding: " + b"x" * 20_000 + b"\r\n\r\n", Code.TOO_LARGE),
        (b"X-Padding: x\r\n" * 2_000, Code.TOO_LARGE),
        (b"Content-Length: -5\r\n\r\n" + GOOD, Code.PARSE_ERROR),
        (b"Content-Length: many\r\n\r\n" + GOOD, Code.PARSE_ERROR),
        (b"Content-Type: text/plain\r\n\r\n" + GOOD, Code.PARSE_ERROR),
        (b"Content-Length: 1000000000\r\n\r\n" + GOOD, Code.PARSE_ERROR),
        (GOOD + b"\n", Code.PARSE_ERROR),
        (b"some\nlines\n\nof noise\n", Code.PARSE_ERROR),
        (b"Content-Length: 7\r\n\r\n" + GOOD, GOOD[:7]),
    ],
    ids=lambda value: ascii(value)[:32],
)
def test_a_bad_frame_costs_one_outcome_and_spares_the_next(bad, outcome, step):
    assert parsed(bad + frame(GOOD), step) == [outcome, GOOD]


def test_a_length_that_reaches_into_the_next_header():
    assert parsed(b"Content-Length: 5\r\n\r\n{}" + frame(GOOD)) == [Code.PARSE_ERROR, GOOD]


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.binary(max_size=9) | st.sampled_from([b"Content-Length: ", b"3", b"900", b"\r\n", b"{", b"a:"])))
def test_the_stream_recovers_after_any_noise(noise):
    assert parsed(b"".join(noise) + frame(GOOD) * 2)[-1] == GOOD
