"""Room on the disk that is held for opening the database and deleting jobs, both of which write before they free."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

RESERVE_FILE = "jobs.reserve"
HELD_BYTES = 32 * 2**20
_BLOCK_BYTES = 2**20


class Reserve:
    """A file that takes up room in the state folder, and is emptied when the database needs that room."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._path = state / RESERVE_FILE

    def room(self) -> int:
        """The bytes that are free on the disk or held here."""
        held = self._path.stat().st_size if self._path.exists() else 0
        return shutil.disk_usage(self._state).free + held

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Give the room up for a `with` block if the disk is short of it, and take back what is free afterwards."""
        if self._path.exists() and shutil.disk_usage(self._state).free < HELD_BYTES:
            os.truncate(self._path, 0)
        try:
            yield
        finally:
            if self._path.exists():
                self.hold()

    def hold(self) -> None:
        """Grow the file to its full size, or as far as the disk allows."""
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            while file.tell() < HELD_BYTES and shutil.disk_usage(self._state).free >= _BLOCK_BYTES:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), file.tell(), _BLOCK_BYTES)
                    file.seek(0, os.SEEK_END)
                else:
                    file.write(os.urandom(_BLOCK_BYTES))  # zeros might take no room
