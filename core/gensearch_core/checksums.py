"""Checksums inside our JSON files. They cover the meaning, so spacing, line endings and the order of keys are free."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

CHECKSUM = "checksum"


def checksum_of(value: Any) -> str:
    """The SHA-256 of a value, which must be in the form that JSON gives back: with lists, and no tuples."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def with_checksum(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields with their checksum. It comes first, so that a person can delete it and leave valid JSON."""
    return {CHECKSUM: checksum_of(json.loads(json.dumps(fields))), **fields}


def matches_checksum(fields: Mapping[str, Any], required: bool = False) -> bool:
    """Whether a file's fields are as they were written.

    Args:
        fields: The file's JSON object.
        required: Whether a missing checksum fails. Only a cache can ask for that, because release 0.1.0 wrote none,
            and a person who edits a file deletes it.
    """
    if CHECKSUM not in fields:
        return not required
    content = {name: value for name, value in fields.items() if name != CHECKSUM}
    return bool(fields[CHECKSUM] == checksum_of(content))
