"""One session's file: its originals, marks, folds, requests and state."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from strata_protocol.codec import decode, decode_as, encode
from strata_protocol.host import FoldLanded, MarkKind, Native
from strata_sidecar.archive.database import DamagedError, connect, guarded, transaction
from strata_sidecar.context.fold import Fold
from strata_sidecar.context.history import Run

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

FORMAT = 1
_SCHEMA = """
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE message (ref INTEGER PRIMARY KEY, digest BLOB NOT NULL, tokens INTEGER NOT NULL);
CREATE INDEX message_by_digest ON message (substr(digest, 1, 4));
CREATE TABLE body (ref INTEGER PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE mark (ref INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL);
CREATE TABLE fold (id INTEGER PRIMARY KEY, active INTEGER NOT NULL, runs BLOB NOT NULL, record BLOB NOT NULL);
CREATE TABLE notes (fold INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE request (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE landing (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
"""
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WORTH_COMPRESSING = 256


class Stored(Struct, frozen=True):
    ref: int
    tokens: int
    native: Native | None
    """None for a snapshot, whose text is never stored."""
    mark: MarkKind
    key: str


class Archive:
    """Not safe for two threads at once: each opens its own, or holds the session's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = connect(path, _SCHEMA, FORMAT)
        self._inode = path.stat().st_ino
        self._db.pragma("secure_delete", "on")
        self._compressor = zstd.ZstdCompressor(
            options={zstd.CompressionParameter.compression_level: 3, zstd.CompressionParameter.checksum_flag: 1}
        )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with guarded(self.path), transaction(self._db, write=write):
            yield

    def version(self) -> int:
        """Changes whenever another connection commits."""
        return int(self._db.pragma("data_version"))

    def moved(self) -> bool:
        """Whether the file has been purged or set aside since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def size(self) -> int:
        return int(self._db.pragma("page_count") * self._db.pragma("page_size"))

    def problems(self) -> list[str]:
        return [line for (line,) in self._db.execute("PRAGMA integrity_check") if line != "ok"]

    def copy_from(self, other: "Archive") -> None:
        with guarded(self.path), self._db.backup("main", other._db, "main") as backup:
            backup.step()

    def get(self, key: str, kind: type[T]) -> T | None:
        return self._one("SELECT value FROM state WHERE key = ?", key, kind)

    def put(self, key: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, self._pack(value)))

    def add(self, ref: int, digest: bytes, tokens: int, native: Native | None) -> None:
        self._db.execute("INSERT INTO message VALUES (?, ?, ?)", (ref, digest, tokens))
        if native is not None:
            self._db.execute("INSERT INTO body VALUES (?, ?)", (ref, self._pack(native)))

    def erase_body(self, ref: int) -> None:
        self._db.execute("DELETE FROM body WHERE ref = ?", (ref,))

    def next_ref(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(ref) + 1, 0) FROM message").get)

    def message(self, ref: int) -> Stored | None:
        return next(iter(self.messages(ref, ref + 1)), None)

    def messages(self, first: int, end: int) -> list[Stored]:
        """Those with refs from `first` up to `end`, whether or not the history still has them."""
        rows = self._db.execute(
            "SELECT ref, tokens, json, coalesce(kind, 'none'), coalesce(key, '') FROM message"
            " LEFT JOIN body USING (ref) LEFT JOIN mark USING (ref) WHERE ref >= ? AND ref < ? ORDER BY ref",
            (first, end),
        )
        return [
            Stored(ref, tokens, body and decode(self._unpack(body)), kind, key) for ref, tokens, body, kind, key in rows
        ]

    def digests(self, first: int, end: int) -> list[bytes]:
        rows = self._db.execute("SELECT digest FROM message WHERE ref >= ? AND ref < ? ORDER BY ref", (first, end))
        return [digest for (digest,) in rows]

    def refs_with(self, digest: bytes, limit: int) -> list[int]:
        """The newest messages with this content."""
        query = "SELECT ref FROM message WHERE substr(digest, 1, 4) = ? AND digest = ? ORDER BY ref DESC LIMIT ?"
        return [ref for (ref,) in self._db.execute(query, (digest[:4], digest, limit))]

    def tokens(self, first: int, end: int) -> int:
        return int(self._db.execute("SELECT total(tokens) FROM message WHERE ref >= ? AND ref < ?", (first, end)).get)

    def mark(self, ref: int) -> tuple[MarkKind, str]:
        return self._db.execute("SELECT kind, key FROM mark WHERE ref = ?", (ref,)).get or ("none", "")

    def set_mark(self, ref: int, kind: MarkKind, key: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO mark VALUES (?, ?, ?)", (ref, kind, key))

    def marked(self, kind: MarkKind) -> list[tuple[int, str]]:
        return [(ref, key) for ref, key in self._db.execute("SELECT ref, key FROM mark WHERE kind = ?", (kind,))]

    def add_fold(self, fold: Fold, notes: object) -> None:
        self._db.execute("INSERT INTO fold VALUES (?, 1, ?, ?)", (fold.id, encode(fold.runs), self._pack(fold)))
        self._db.execute("INSERT INTO notes VALUES (?, ?)", (fold.id, self._pack(notes)))

    def retire_fold(self, fold_id: int) -> None:
        """It can still be read, but never comes back into the view."""
        self._db.execute("UPDATE fold SET active = 0 WHERE id = ?", (fold_id,))

    def fold(self, fold_id: int) -> Fold | None:
        return self._one("SELECT record FROM fold WHERE id = ?", fold_id, Fold)

    def fold_ids(self) -> list[int]:
        return [fold_id for (fold_id,) in self._db.execute("SELECT id FROM fold ORDER BY id")]

    def active_folds(self) -> list[tuple[int, list[Run]]]:
        """The id and refs of each, newest first."""
        rows = self._db.execute("SELECT id, runs FROM fold WHERE active ORDER BY id DESC")
        return [(fold_id, decode_as(runs, list[Run])) for fold_id, runs in rows]

    def notes(self, fold_id: int, kind: type[T]) -> T | None:
        return self._one("SELECT value FROM notes WHERE fold = ?", fold_id, kind)

    def add_request(self, record: object) -> None:
        self._db.execute("INSERT INTO request (record) VALUES (?)", (encode(record),))

    def clear_records(self) -> None:
        """Of requests and landings."""
        self._db.execute("DELETE FROM request; DELETE FROM landing")

    def add_landing(self, fold: FoldLanded) -> None:
        self._db.execute("INSERT INTO landing (record) VALUES (?)", (self._pack(fold),))

    def landings(self, after: int) -> list[FoldLanded]:
        rows = self._db.execute("SELECT record FROM landing WHERE number > ?", (after,))
        return [decode_as(self._unpack(record), FoldLanded) for (record,) in rows]

    def last_landing(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM landing").get)

    def requests(self, kind: type[T]) -> list[T]:
        return [decode_as(record, kind) for (record,) in self._db.execute("SELECT record FROM request")]

    def _one(self, query: str, key: Any, kind: type[T]) -> T | None:
        packed = self._db.execute(query, (key,)).get
        return None if packed is None else decode_as(self._unpack(packed), kind)

    def _pack(self, value: object) -> bytes:
        """JSON, inside a checksummed zstd frame unless it is short. JSON cannot begin as a frame does."""
        data = encode(value)
        return data if len(data) < _WORTH_COMPRESSING else self._compressor.compress(data, mode=2)

    def _unpack(self, packed: bytes) -> bytes:
        try:
            return zstd.decompress(packed) if packed.startswith(_ZSTD_MAGIC) else packed
        except zstd.ZstdError as error:
            raise DamagedError(self.path) from error
