import json

import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes bytes as they are, and anything else as one JSON line for each argument."""

    def save(*records):
        path = tmp_path / "saved"
        lines = (each if isinstance(each, bytes) else json.dumps(each).encode() + b"\n" for each in records)
        path.write_bytes(b"".join(lines))
        return path

    return save
