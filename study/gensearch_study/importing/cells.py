"""What a cell's text means: a name, a number or a list."""

import math
import re

from gensearch_core.errors import InputError
from gensearch_core.reading.pictures import PICTURE_SUFFIXES

MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "undefined", "-", "[]"}
FALSE = {"0", "0.0", "false", "f", "no", "n"}

_PICTURE_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, PICTURE_SUFFIXES))})(?![\w.])", re.IGNORECASE)
_LIST_PUNCTUATION = re.compile(r"(?:np|numpy)\.\w+\(|[()\[\]]")
# A space or an apostrophe before three digits, or a point or a comma before three digits and a further mark.
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)(?:[\s']|[.,](?=\d{3}[.,]))(?=\d{3})")


def plain(name: str) -> str:
    """Return a name without case, spaces and punctuation, so that `Subject ID` equals `subject_id`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words_in(name: str) -> set[str]:
    """Return the words of a name in lower case, so that `trials.thisRepN` has trials, this, rep and n."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def picture_in(cell: str) -> str | None:
    """Return the picture that a path, an address or a piece of HTML names, or None."""
    suffix = _PICTURE_SUFFIX.search(cell)
    if not suffix:
        return None
    is_html = "<" in cell
    before_a_name = "[\"'=(]" if is_html else '"'
    return re.split(before_a_name, cell[: suffix.end()])[-1]


def shape_label(name: str) -> str:
    """Return what a clicked shape stands for, such as 7 for `button_7`."""
    return re.sub(r"(?i)_?(button|btn)_?", "", name)


def listed(cell: str) -> list[str]:
    """Return the items of a list as Python or JSON prints it, or the cell as one item. Nothing is evaluated."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell]
    items = _LIST_PUNCTUATION.sub("", cell).split(",")
    return [item.strip(" '\"") for item in items if item.strip()]


def number(text: str | None, what: str) -> float | None:
    """Read a number. A comma is a decimal mark, unless another mark follows it.

    Args:
        text: The cell, or None if its value is missing.
        what: Names the cell in the error.

    Raises:
        InputError: If the text is no finite number.
    """
    if text is None:
        return None
    digits = _THOUSANDS_SEPARATOR.sub("", text.strip("[]"))
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} must be a number, got {text!r:.40}")
    return value


def is_number(text: str) -> bool:
    """Say whether `number` can read the text."""
    try:
        number(text, "the cell")
    except InputError:
        return False
    return True
