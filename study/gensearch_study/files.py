"""Reading settings files and writing spreadsheets, for every part of a study."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES
from gensearch_core.reading.files import blaming, read_bytes
from gensearch_core.results.summary import FORMULA_STARTS
from gensearch_core.storage import write_atomically


class Checked(BaseModel):
    """The base of every pydantic model for outside input. A misspelt field is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


Kind = TypeVar("Kind", bound=BaseModel)


def checked(kind: type[Kind], fields: Any) -> Kind:
    """Build a pydantic model from plain values.

    Args:
        kind: The model's class.
        fields: What was parsed from JSON or TOML.

    Raises:
        InputError: In one line that names the first wrong field.
    """
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        cause = "no such setting"
    field = ".".join(map(str, first["loc"]))
    raise InputError(f"{field}: {cause}" if field else cause)


def read_text(path: Path) -> str:
    """Read a UTF-8 file, within the limit on a file's size."""
    return as_text(read_bytes(path, MAX_FILE_BYTES))


def as_text(data: bytes) -> str:
    """Decode UTF-8, with or without a byte order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None


def read_settings(kind: type[Kind], path: Path) -> Kind:
    """Read a TOML file into the pydantic model `kind`.

    Raises:
        InputError: In one line that names the file and the wrong setting.
    """
    with blaming(path):
        try:
            fields = tomllib.loads(read_text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"is not valid TOML: {error}") from None
        return checked(kind, fields)


def write_table(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Write CSV that Excel reads as UTF-8, and in which no text is a formula.

    Args:
        table: Its index is left out.
        path: The file to write or replace.
        digits: The significant digits of each float.
    """
    safe = table.map(_without_formula).rename(columns=_without_formula)
    text = safe.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\r\n")
    write_atomically(path, text.encode("utf-8-sig", "backslashreplace"))


def _without_formula(cell: Any) -> Any:
    """A spreadsheet shows a cell as text if it starts with an apostrophe."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell
