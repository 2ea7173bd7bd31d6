"""JATOS keeps whatever a study sends it, as text. This finds that text in its exports, with whose it is."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES

ARCHIVE_SUFFIXES = (".jrzip", ".zip")
_RESULT = re.compile(r"(?:^|/)(study_result_\d+)/comp[-_]result_\d+/data\.txt$")
_MAX_UNPACKED_BYTES = 16 * MAX_FILE_BYTES


def result_of(path: Path) -> str | None:
    """Return the study result that a file belongs to, which is one person's run through all components, or None."""
    found = _RESULT.search(path.as_posix())
    return found[1] if found else None


def unpacked_results(folder: Path) -> list[Path]:
    """Return the data files of an export that was unpacked into a folder, or none if the folder is no such export."""
    files = [*folder.glob("study_result_*/*/data.txt"), *folder.glob("*/study_result_*/*/data.txt")]
    return sorted(filter(result_of, files))


def archived_results(archive: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield each component's data, under a path inside the archive. Nothing is written to disk.

    Raises:
        InputError: If the archive is not JATOS's, is damaged, or unpacks to too much.
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if _RESULT.search(member.filename)]
            if not members:
                raise InputError("is not a JATOS results archive; unpack it and name the folder")
            sizes = [member.file_size for member in members]
            if max(sizes) > MAX_FILE_BYTES or sum(sizes) > _MAX_UNPACKED_BYTES:
                raise InputError("unpacks to too much; export fewer results at a time")
            for member in members:
                yield archive / member.filename.lstrip("/"), opened.read(member)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError("is a damaged or locked archive; export it again") from None
