"""Keeps values in a temporary file, so that those of a large set do not fill the memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import TypeVar

Value = TypeVar("Value")
MEMORY_BYTES = 4 * 2**20  # No file is made for less.


class Shelf(Mapping[int, Value]):
    """A mapping from indices to values, which iterates in order. It only ever loads pickles that it wrote itself."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        self._starts: dict[int, int] = {}
        weakref.finalize(self, self._file.close)

    def put(self, index: int, value: Value) -> None:
        """Keep a value, in place of any earlier one with this index."""
        start = self._file.seek(0, os.SEEK_END)
        self._file.write(pickle.dumps(value))
        self._starts[index] = start

    def __getitem__(self, index: int) -> Value:
        self._file.seek(self._starts[index])
        value: Value = pickle.load(self._file)
        return value

    def __contains__(self, index: object) -> bool:
        return index in self._starts  # This does not move in the file, so another thread may ask.

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._starts))

    def __len__(self) -> int:
        return len(self._starts)
