"""The folder of participants' files. It belongs to one task, and only its owner can read it.

Its manifest describes the task. Version 2 adds the name of the settings file.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gensearch_core.errors import InputError
from gensearch_core.storage import claimed_folder, holds_work, read_manifest, write_atomically

MANIFEST = "task.json"
FORMAT = "gensearch-task"
VERSION = 2
_OWNER_ONLY = 0o700


def default_folder(settings_file: Path) -> Path:
    """Return `data` beside the settings file, or `data-NAME` if another task beside it has taken `data`."""
    usual = settings_file.with_name("data")
    own = settings_file.with_name(f"data-{settings_file.stem}")
    if (own / MANIFEST).exists():
        return own
    other_task = _other_task(usual, settings_file)
    if other_task and (settings_file.parent / other_task).exists():
        return own
    return usual


@contextmanager
def claimed_for_task(folder: Path, settings_file: Path, description: dict[str, Any]) -> Iterator[None]:
    """Hold a folder for one task, and close it to other users of the machine.

    Args:
        folder: It must be new, empty or this task's own.
        settings_file: The task's settings.
        description: All that must stay the same while data is collected.

    Raises:
        InputError: If the folder holds anything else, or another server is using it.
    """
    manifest = folder / MANIFEST
    other_task = _other_task(folder, settings_file)
    if other_task and holds_work(manifest):
        raise InputError(
            f"{folder}: holds the participants of {other_task}; name another folder with --out, "
            f'or, if you renamed that file, change "settings_file" in {manifest}'
        )

    description = {"settings_file": settings_file.name, **description}

    def as_todays_version(earlier: dict[str, Any]) -> dict[str, Any]:
        return {"settings_file": settings_file.name, **earlier, "version": VERSION}

    with claimed_folder(manifest, FORMAT, VERSION, description, as_todays_version):
        # A folder of version 1 names no task, so it goes to the first one that fits it.
        fields = {"format": FORMAT, "version": VERSION, **description}
        write_atomically(manifest, json.dumps(fields, indent=2).encode() + b"\n")
        with suppress(OSError):  # a memory stick or a network drive may have no permissions to set
            folder.chmod(_OWNER_ONLY)
        yield


def _other_task(folder: Path, settings_file: Path) -> str | None:
    """The name of the settings file that the folder belongs to, unless it is this one."""
    try:
        name = read_manifest(folder / MANIFEST, FORMAT, VERSION).get("settings_file")
    except (InputError, OSError):  # claiming the folder says what is wrong with it
        return None
    return name if isinstance(name, str) and name != settings_file.name else None
