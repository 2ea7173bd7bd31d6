"""Telling a user what went wrong in their own code."""

import sysconfig
import traceback
from pathlib import Path


def described_failure(error: BaseException) -> str:
    """Describe an error from a user's code in one line, with the first of their lines that it passed through."""
    one_line = " ".join(str(error).split())
    description = f"{type(error).__name__}: {one_line:.200}"
    frames = traceback.extract_tb(error.__traceback__)[1:]  # The first is ours, which caught the error.
    for frame in frames:
        if not _is_standard_library(frame.filename):
            return f"{description} ({Path(frame.filename).name}, line {frame.lineno})"
    return description


def _is_standard_library(file: str) -> bool:
    # The folder of installed packages can lie inside the standard library's.
    is_installed = file.startswith(sysconfig.get_path("purelib"))
    return not is_installed and file.startswith(("<frozen", sysconfig.get_path("stdlib")))
