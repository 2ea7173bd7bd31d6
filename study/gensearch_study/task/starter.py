"""A settings file with which people can do an experiment. Its owner then fills in the consent text."""

import json
from pathlib import Path
from typing import Any

TASK_FILE = "task.toml"
NO_CONSENT_YET = "Put the consent text that your ethics board approved here."
TEXTS = {"consent": NO_CONSENT_YET, "debrief": "Thank you for taking part."}


def write_starter(folder: Path, sets: list[Path], **settings: Any) -> None:
    """An existing file is left alone, since it may have been edited."""
    settings = {"stimuli": [path.relative_to(folder).as_posix() for path in sets], **settings, **TEXTS}
    if not (folder / TASK_FILE).exists():
        lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items())
        (folder / TASK_FILE).write_text("".join(lines), "utf-8")
