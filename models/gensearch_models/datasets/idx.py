"""Reads the IDX files that MNIST and its relatives come in.

A file starts with two zero bytes, a byte for the type and one for the number of dimensions. Then come the size of each
dimension, in four bytes, and the values.
"""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from gensearch_core.errors import InputError

MAX_IDX_BYTES = 2**30  # once unpacked
MAX_IDX_IMAGES = 2_000_000

_SPLIT_PATTERNS = {"train": "train", "test": "(t10k|test)"}
DIMENSIONS = {"images": 3, "labels": 1}
_UNSIGNED_BYTES = b"\0\0\x08"  # the start of a file of this type
_GZIP_START = b"\x1f\x8b"


def find_idx(folder: Path, split: str, part: str) -> Path | None:
    """Find one of a data set's files, under any of the names that it goes by.

    Args:
        folder: Where to look.
        split: "train" or "test".
        part: "images" or "labels".

    Raises:
        InputError: The folder has that file for several data sets.
    """
    pattern = re.compile(rf"([^.].*[-_])?{_SPLIT_PATTERNS[split]}[-_]{part}[-._]idx\d[-._]ubyte(\.gz)?", re.IGNORECASE)
    found = sorted(path for path in folder.glob("*") if pattern.fullmatch(path.name) and path.is_file())
    prefixes = {pattern.sub(r"\1", path.name) for path in found}
    if len(prefixes) > 1:
        raise InputError(f"{folder}: holds more than one data set ({found[0].name}, {found[-1].name}); keep one")
    return found[0] if found else None


def unpacked(path: Path) -> bytes:
    """The content of an IDX file, which may be gzipped. No more is read than a byte past what its header promises.

    Raises:
        InputError: It is damaged, or its header promises too much.
    """
    with path.open("rb") as file:
        # Browsers unpack a download and keep its name, so the content decides.
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_START) else file
        try:
            start = source.read(4)
            if len(start) < 4 or not start.startswith(_UNSIGNED_BYTES):
                return start  # `parse_idx` says what is wrong with it.
            sizes = source.read(4 * start[3])
            shape = struct.unpack(f">{start[3]}I", sizes)
            if math.prod(shape) > MAX_IDX_BYTES or max(shape, default=0) > MAX_IDX_IMAGES:
                limits = f"{MAX_IDX_BYTES // 2**20} MiB unpacked and {MAX_IDX_IMAGES:,} images"
                raise InputError(f"{path}: is larger than the limit of {limits}")
            return start + sizes + source.read(math.prod(shape) + 1)
        except (EOFError, gzip.BadGzipFile, struct.error, zlib.error):
            raise InputError(f"{path}: is cut off or damaged") from None


def parse_idx(path: Path, content: bytes, part: str) -> np.ndarray:
    """Turn a file's unpacked content into its array.

    Args:
        path: The file, for messages.
        content: What `unpacked` gives.
        part: "images" or "labels".

    Raises:
        InputError: It is of another kind, or its size is not what its header promises.
    """
    dimensions = DIMENSIONS[part]
    header_size = 4 + 4 * dimensions
    if len(content) < header_size or content[:4] != _UNSIGNED_BYTES + bytes([dimensions]):
        raise InputError(f"{path}: is not an IDX file of unsigned bytes in {dimensions} dimension(s)")
    shape = struct.unpack(f">{dimensions}I", content[4:header_size])
    if len(content) - header_size != math.prod(shape) or 0 in shape:
        raise InputError(f"{path}: is empty, cut off or damaged: its header promises {' x '.join(map(str, shape))}")
    return np.frombuffer(content, np.uint8, offset=header_size).reshape(shape).copy()


def upright(path: Path, images: np.ndarray) -> np.ndarray:
    """Turn the images of EMNIST upright. It is published with each one transposed, and only its files' names say so.

    Raises:
        InputError: Only the folder's name suggests EMNIST.
    """
    if path.name.lower().startswith("emnist"):
        return images.transpose(0, 2, 1)
    if path.resolve().parent.name.lower().startswith("emnist"):
        raise InputError(
            f"{path}: may be EMNIST, whose images are stored transposed; begin the files' names with emnist- "
            "if they are as published, or rename the folder if they are upright"
        )
    return images
