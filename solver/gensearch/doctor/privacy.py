"""Takes out of a report's free text whatever says who or where its user is."""

import getpass
import os
import platform
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

SECRET_NAME = re.compile("TOKEN|SECRET|PASS|CREDENTIAL|KEY|PROXY", re.IGNORECASE)
SHORTEST_SECRET = 6  # A shorter value is a switch, such as 1 or false.


def anonymous(text: str) -> str:
    """The text with stand-ins, such as <home>, for secrets, folders, and the names of the user and the host."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "<secret>")
    for folder, stand_in in sorted(_folders().items(), key=lambda pair: -len(pair[0])):
        for spelling in (folder, repr(folder)[1:-1]):  # An error doubles the backslashes of Windows.
            text = re.sub(rf"(?<![\w>]){re.escape(spelling)}(?![\w-])", stand_in, text)
    for name, stand_in in _names().items():
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stand_in, text, flags=re.IGNORECASE)
    return text


def _folders() -> dict[str, str]:
    folders = dict.fromkeys([sys.prefix, sys.base_prefix, *sys.path], "<python>")
    folders |= {os.environ.get(name, ""): "<cache>" for name in ("GENSEARCH_CACHE", "NUMBA_CACHE_DIR")}
    with suppress(OSError):
        folders |= {tempfile.gettempdir(): "<temporary>", str(Path.cwd()): "<here>"}
    with suppress(RuntimeError):
        folders |= dict.fromkeys([str(Path.home()), str(Path.home().resolve())], "<home>")
    return {folder: stand_in for folder, stand_in in folders.items() if Path(folder).name}


def _names() -> dict[str, str]:
    names = dict.fromkeys([platform.node(), platform.node().partition(".")[0]], "<host>")
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names[getpass.getuser()] = "<user>"
    return {name: stand_in for name, stand_in in names.items() if name not in ("", "gensearch")}
