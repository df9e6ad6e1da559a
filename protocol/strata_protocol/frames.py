"""LSP framing: `Content-Length: N`, a blank line, then N bytes of JSON.

JSON cannot hold a raw line break inside a string, so a length followed by one is always a real header. That is how
the parser finds its place again after a bad frame.
"""

import re
from collections.abc import Iterator

from strata_protocol.errors import Code, StrataError

MAX_FRAME_BYTES = 2**30
MAX_HEADER_BYTES = 8192
MAX_DEPTH = 256
"""Arrays and objects inside one another, the message itself included."""

_LENGTH = re.compile(rb"content-length:[ \t]{0,8}(\d{1,32})[ \t]{0,8}\r?\n", re.IGNORECASE)
_LONGEST_LENGTH_LINE = 65
_HEADER = re.compile(rb"[\w-]+:")


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class FrameParser:
    """Cuts a byte stream into bodies. It holds only the bytes that have arrived, whatever length a header claims."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._start_frame()

    def feed(self, data: bytes) -> Iterator[bytes | StrataError]:
        """Each body that is now complete, and one error for each stretch that is no frame."""
        self._buffer += data
        while self._buffer:
            try:
                if not self._in_body and not self._read_headers():
                    return
                if (body := self._read_body()) is None:
                    return
            except StrataError as error:
                yield error
            else:
                yield body

    @property
    def unfinished(self) -> bool:
        return self._length is not None

    def _start_frame(self, skipping: bool = False) -> None:
        self._length: int | None = None
        self._header_bytes = self._scanned = 0
        self._in_body = False
        self._skipping = skipping

    def _refusal(self, code: Code, message: str, skipping: bool = True) -> StrataError:
        self._start_frame(skipping)
        return StrataError(code, message)

    def _read_headers(self) -> bool:
        if self._skipping and not self._skip_to_frame():
            return False
        while end := self._buffer.find(b"\n", 0, MAX_HEADER_BYTES - self._header_bytes) + 1:
            line = self._buffer[:end]
            del self._buffer[:end]
            if not line.isspace():
                self._read_header(line)
            elif self._header_bytes:
                self._begin_body()
                return True
        if self._header_bytes + len(self._buffer) >= MAX_HEADER_BYTES:
            raise self._refusal(Code.TOO_LARGE, f"A frame's headers may take at most {MAX_HEADER_BYTES} bytes.")
        return False

    def _read_header(self, line: bytearray) -> None:
        self._header_bytes += len(line)
        if found := _LENGTH.search(line):
            self._length = int(found[1])
        elif not _HEADER.match(line):
            message = "Each message needs a Content-Length header and a blank line before it."
            is_message = line.startswith(b"{") and b'"jsonrpc"' in line  # each of those gets an error of its own
            raise self._refusal(Code.PARSE_ERROR, message, skipping=not is_message)

    def _begin_body(self) -> None:
        if self._length is None:
            raise self._refusal(Code.PARSE_ERROR, "The Content-Length header is missing, or is not a whole number.")
        if self._length > MAX_FRAME_BYTES:
            message = f"A frame may hold at most {MAX_FRAME_BYTES} bytes. Send the history in several syncs."
            raise self._refusal(Code.TOO_LARGE, message)
        self._in_body = True

    def _skip_to_frame(self) -> bool:
        found = _LENGTH.search(self._buffer)
        del self._buffer[: found.start() if found else -_LONGEST_LENGTH_LINE]
        self._skipping = not found
        return bool(found)

    def _read_body(self) -> bytes | None:
        assert self._length is not None
        if (start := self._header_inside(self._length)) is not None:
            del self._buffer[:start]
            raise self._refusal(Code.PARSE_ERROR, "The body is shorter than its Content-Length.")
        if len(self._buffer) < self._length:
            return None
        with memoryview(self._buffer) as view:
            body = view[: self._length].tobytes()
        tail = body[-_LONGEST_LENGTH_LINE:]
        is_cut = tail.rstrip()[-1:] not in b"}]"  # it may end in the first bytes of the next header
        del self._buffer[: self._length - is_cut * len(tail)]
        self._start_frame(skipping=is_cut)
        return body

    def _header_inside(self, length: int) -> int | None:
        """Where the next frame starts, if that is before this body's stated end."""
        end = min(len(self._buffer), length + _LONGEST_LENGTH_LINE)
        line_break = self._buffer.find(b"\n", self._scanned, end)
        self._scanned = end
        found = line_break >= 0 and _LENGTH.search(self._buffer, max(0, line_break - _LONGEST_LENGTH_LINE), end)
        return found.start() if found and found.start() < length else None
