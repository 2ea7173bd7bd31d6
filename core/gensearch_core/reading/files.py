"""What every reader needs: a file's bytes within a limit, a folder's files in order, and errors that name the file."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from gensearch_core.errors import InputError

_log = logging.getLogger(__name__)


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put a file's or a field's name in front of any error that is raised inside.

    The readers raise only a cause, such as "is blank", because they do not know where their data came from.

    Args:
        place: What the message starts with.

    Raises:
        InputError: In place of an InputError or an OSError. Its message is one printable line.
    """
    try:
        yield
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(_printable(f"{place}: {cause}")) from None


@lru_cache(maxsize=16)
def warn_once(message: str) -> None:
    """Log a warning, unless it was just logged. A folder is often read more than once in one command."""
    _log.warning("%s", _printable(message))


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a whole file.

    Args:
        path: The file.
        limit: The most bytes that it may have.

    Raises:
        InputError: It is too large, empty, or not an ordinary file.
    """
    size = path.stat().st_size
    if size > limit:
        raise InputError(f"is {size / 2**20:,.0f} MiB; the limit is {limit // 2**20} MiB")
    if not path.is_file():
        raise InputError("is not an ordinary file")
    if size == 0:
        raise InputError("is empty")
    return path.read_bytes()


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name was left by an operating system, or is hidden from the user."""
    return name.startswith((".", "__MACOSX"))


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a folder's own visible files, in natural order, where 2 comes before 10.

    Args:
        folder: Its subfolders are not searched.
        suffixes: The kinds of file that are wanted, in lower case and with the dot.
    """
    paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not is_hidden(path.name)]
    return sorted(paths, key=lambda path: (_natural_key(path.stem), path.name))


def subfolders_in(folder: Path) -> list[Path]:
    """List a folder's visible subfolders by name. Names that are numbers go by value, so "10" comes after "9"."""
    found = [path for path in folder.iterdir() if not is_hidden(path.name) and path.is_dir()]
    return sorted(found, key=lambda path: path.name.zfill(20) if path.name.isdecimal() else path.name)


def _natural_key(name: str) -> list[str | int]:
    # Splitting at a captured group puts the runs of digits at the odd places.
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _printable(message: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in message)
