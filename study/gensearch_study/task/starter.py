"""A settings file with which people can do an experiment. Its owner then fills in the consent text."""

import json
from pathlib import Path
from typing import Any

TASK_FILE = "task.toml"
NO_CONSENT_YET = "Put the consent text that your ethics board approved here."
TEXTS = {"consent": NO_CONSENT_YET, "debrief": "Thank you for taking part."}


def write_starter(folder: Path, sets: list[Path], **settings: Any) -> None:
    """Write `task.toml`, unless it exists, since it may have been edited.

    Args:
        folder: Where to write it.
        sets: The stimuli, inside `folder`.
        settings: Further fields of `TaskSettings`.
    """
    path = folder / TASK_FILE
    if path.exists():
        return
    stimuli = [one_set.relative_to(folder).as_posix() for one_set in sets]
    fields = {"stimuli": stimuli, **settings, **TEXTS}
    # Texts, numbers and lists of them are spelt in TOML as in JSON.
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()]
    path.write_text("".join(lines), "utf-8")
