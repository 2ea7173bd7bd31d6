"""A run's inputs, which are read once before it starts."""

import hashlib
import json
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from gensearch_cli.output import printable
from gensearch_core.constellation import Constellation
from gensearch_core.outcome import Failure


class Inputs:
    """Counts and hashes the items, and keeps them in a temporary file so that memory does not grow with the set.

    Args:
        items: What `read_all` gives.

    Attributes:
        count: The number of items.
        readable: How many of them are constellations, and not failures.
        longest_name: The length of the longest name, for a table's first column.
        sha256: Identifies the inputs, so that a results folder is only resumed with the same ones.
    """

    def __init__(self, items: Iterable[Constellation | Failure]) -> None:
        self.count = 0
        self.readable = 0
        self.longest_name = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        digest = hashlib.sha256()
        for item in items:
            pickle.dump(item, self._file)
            digest.update(json.dumps(_identity(item), default=lambda array: array.tolist()).encode())
            self.count += 1
            if isinstance(item, Constellation):
                self.readable += 1
            self.longest_name = max(self.longest_name, len(printable(item.name)))
        self.sha256 = digest.hexdigest()

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Constellation | Failure]:
        """The items in order. A new pass spoils any earlier one that has not ended."""
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.count))

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()


def _identity(item: Constellation | Failure) -> dict[str, Any] | str:
    """What is hashed of an item. Results folders store the hash, so a new field may only count where it is set."""
    if isinstance(item, Failure):
        return item.name  # Its message holds a path, which changes with the working directory.
    fields: dict[str, Any] = {
        "name": item.name,
        "dots": item.dots,
        "frame": {"width": item.frame.width, "height": item.frame.height},
        "true_label": item.true_label,
        "true_dots": item.true_dots,
    }
    if item.true_name is not None and item.true_label is None:
        fields["true_name"] = item.true_name
    if item.level is not None:
        fields["level"] = item.level
    return fields
