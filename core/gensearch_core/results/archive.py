"""Arrays as the bytes of an .npz file, with a checksum of the whole file in its zip comment.

A zip's own checksums cover each array, but not the list that says which arrays there are. `numpy.savez` can neither
write a comment nor choose which arrays to compress, so the zip is put together here.
"""

import io
import zipfile
import zlib
from functools import lru_cache

import numpy as np

_COMMENT_START = b"gensearch crc32 "
_CHECKSUM_DIGITS = 8

# A zip without a comment ends in a record of this length, whose last two bytes say that the comment is empty.
_END_RECORD_START = b"PK\5\6"
_END_RECORD_BYTES = 22
_EMPTY_COMMENT = b"\0\0"

# Only large arrays of bytes, such as images, shrink by enough to repay the time.
_LEAST_COMPRESSED_BYTES = 12_000


def pack_arrays(arrays: dict[str, np.ndarray]) -> bytes:
    """The bytes of an .npz file that holds the arrays under their names."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = _COMMENT_START + bytes(_CHECKSUM_DIGITS)
        for name, array in arrays.items():
            is_worth_compressing = array.itemsize == 1 and array.size > _LEAST_COMPRESSED_BYTES
            method = zipfile.ZIP_DEFLATED if is_worth_compressing else zipfile.ZIP_STORED
            member = _npy_header(array.dtype.str, array.shape) + array.tobytes()
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member, method, compresslevel=1)
    content = file.getvalue()[:-_CHECKSUM_DIGITS]
    return content + _crc_digits(content)


def unpack_arrays(content: bytes) -> dict[str, np.ndarray]:
    """The arrays of an .npz file. One that holds a pickle raises ValueError."""
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            member = io.BytesIO(archive.read(name))
            arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    return arrays


def verified_checksum(content: bytes) -> str | None:
    """The checksum at the end of a file, or None for a file of the format's version 1, which has none.

    Raises:
        ValueError: If the file does not match its checksum.
    """
    if content[-_END_RECORD_BYTES:].startswith(_END_RECORD_START) and content.endswith(_EMPTY_COMMENT):
        return None
    stored = content[-_CHECKSUM_DIGITS:]
    if stored != _crc_digits(content[:-_CHECKSUM_DIGITS]):
        raise ValueError("the checksum differs")
    return stored.decode()


@lru_cache(1_024)
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file.getvalue()


def _crc_digits(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)
