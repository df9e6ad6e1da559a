"""How a value is stored: as JSON, compressed unless it is short, and then a checksum.

The checksum also covers a label that says where the value belongs, so damage cannot pass one row off as another.
"""

import sys
import threading
from zlib import crc32

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHECKSUM_BYTES = 4
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
"""JSON cannot begin so."""
_WORTH_COMPRESSING = 256
_LARGE = 100_000
"""Mostly state that every landing writes anew."""


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(level=3)
        self.hasty = zstd.ZstdCompressor(level=1)


_local = _PerThread()


def pack(json: bytes, label: str) -> bytes:
    if len(json) >= _WORTH_COMPRESSING:
        json = (_local.hasty if len(json) > _LARGE else _local.compressor).compress(
            json, zstd.ZstdCompressor.FLUSH_FRAME
        )
    return json + _checksum(json, label)


def is_intact(packed: object, label: str) -> bool:
    return isinstance(packed, bytes) and packed[-CHECKSUM_BYTES:] == _checksum(
        memoryview(packed)[:-CHECKSUM_BYTES], label
    )


def unpack(packed: bytes, label: str) -> bytes:
    """Raises ValueError unless it is what was packed under this label."""
    if not is_intact(packed, label):
        raise ValueError("wrong checksum")
    json = packed[:-CHECKSUM_BYTES]
    return zstd.decompress(json) if json.startswith(_ZSTD_MAGIC) else json


def _checksum(data: bytes | memoryview, label: str) -> bytes:
    return crc32(data, crc32(label.encode())).to_bytes(CHECKSUM_BYTES)
