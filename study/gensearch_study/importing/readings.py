"""How the files were understood, as words for the user and as a settings file that reads them so again."""

from pathlib import Path
from typing import Any

import tomlkit

from gensearch_study.importing.settings import ImportSettings
from gensearch_study.study import Reading

# The roles that are always shown, with the word for each.
_MAIN_ROLES = {
    "observer": "participant",
    "stimulus": "stimulus",
    "answer": "answer",
    "rt": "time",
    "drawing": "drawing",
}
_UNITS = {"s": "seconds", "ms": "milliseconds", None: ""}
_HEADING = "# How your files were read. Edit what is wrong, and give this file as --settings.\n\n"


def in_words(readings: dict[str, Reading]) -> list[str]:
    """Return lines that say which column was taken for what. Files that were read alike are described together."""
    lines = []
    for reading, files in _grouped(readings):
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        lines.append(f"Read {files[0]}{more} as {reading.program}:")
        columns = dict(reading.columns)
        if "mouse" in columns:
            columns["drawing"] = columns.pop("mouse")
        if "rt" in columns:
            columns["rt"] += f", in {_UNITS[reading.rt_unit]}"
        columns.setdefault("observer", "(one for each file or session)")
        for role in dict.fromkeys([*_MAIN_ROLES, *columns]):
            lines.append(f"  {_MAIN_ROLES.get(role, role):12} {columns.get(role, '(none)')}")
    return lines


def as_toml(readings: dict[str, Reading], settings: ImportSettings) -> str:
    """Return the user's settings, with the columns and units that were found in place of those that were stated."""
    fields = settings.model_dump(mode="json", exclude_defaults=True, exclude={"columns", "rt_unit", "files"})
    groups = _grouped(readings)
    if len(groups) == 1:  # then it holds for files that come later, too
        reading, _ = groups[0]
        fields |= _as_settings(reading, settings)
    elif groups:
        fields["files"] = [
            {"names": [Path(file).as_posix() for file in files], **_as_settings(reading, settings)}
            for reading, files in groups
        ]
    return _HEADING + tomlkit.dumps(fields)


def _as_settings(reading: Reading, settings: ImportSettings) -> dict[str, Any]:
    columns = dict(reading.columns)
    if "practice" in settings.columns:  # a reading does not record it
        columns["practice"] = settings.columns["practice"]
    unit = {"rt_unit": reading.rt_unit} if reading.rt_unit else {}
    return {**unit, "columns": columns}


def _grouped(readings: dict[str, Reading]) -> list[tuple[Reading, list[str]]]:
    """Each different reading, with its files."""
    groups: dict[str, tuple[Reading, list[str]]] = {}
    for file, reading in readings.items():
        _, files = groups.setdefault(repr(reading), (reading, []))
        files.append(file)
    return list(groups.values())
