"""What each release wrote, as record.py had it do."""

import json
import platform
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent
FOLDER = RELEASED / "0.1.0"

as_recorded = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="searches repeat to the bit on one kind of machine",
)


def recorded(name, release="0.1.0"):
    return json.loads((RELEASED / release / name).read_text())


def printed(path):
    """The rows that `solve --json` printed."""
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_as_described(rows, old_rows):
    """Keys may be added. `correct` is worked out when a result is read, and is None where it means nothing."""
    for row, old in zip(rows, old_rows, strict=True):
        assert row["correct"] in (old["correct"], None)
        for key in old.keys() - {"seconds", "correct"}:
            assert row[key] == (pytest.approx(old[key]) if isinstance(old[key], float) else old[key]), key
