"""Writing a report's page, and the folder of figures and tables beside it."""

import base64
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gensearch_core.errors import InputError
from gensearch_core.sets import check_unused
from gensearch_core.storage import write_atomically
from gensearch_study.files import write_table
from gensearch_study.report.wording import counted, three_decimals, verdict_words

MARK = b'<meta name="generator" content="gensearch-report">'
MARK_WITHIN_BYTES = 500
WRITTEN = ".written"  # in the folder of figures, it lists the files that the last report put there
TABLE_DIGITS = 15  # enough for a table's numbers to round as the page's do


def check_destination(path: Path) -> None:
    """Make sure that a report at `path` would replace only an earlier report and that report's files.

    Raises:
        InputError: If it would replace anything else.
    """
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name an .html file")
    if path.exists():
        with path.open("rb") as file:
            if MARK not in file.read(MARK_WITHIN_BYTES):
                raise InputError(f"{path}: exists and is not a GenSearch report; choose another name")
    if not (_files_folder(path) / WRITTEN).exists():
        check_unused(_files_folder(path))


def write_files(path: Path, files: dict[str, bytes], tables: dict[str, pd.DataFrame]) -> Path:
    """Write the files and the tables, as CSV, into the folder beside the report at `path`. Returns that folder."""
    folder = _files_folder(path)
    folder.mkdir(parents=True, exist_ok=True)
    _remove_outdated_files(folder, [*files, *(f"{name}.csv" for name in tables)])
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv", digits=TABLE_DIGITS)
    return folder


def write_page(path: Path, template: str, **fields: Any) -> None:
    """Fill a template of `web/` with the fields, whose text is escaped, and write it to `path`."""
    templates = Environment(loader=PackageLoader(__package__, "web"), autoescape=True, undefined=StrictUndefined)
    templates.globals["counted"] = counted
    templates.filters["three_decimals"] = three_decimals
    templates.filters["verdict_words"] = verdict_words
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = templates.get_template(template).render(fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page.encode(errors="backslashreplace"))


def _files_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_files")


def _remove_outdated_files(folder: Path, new_names: list[str]) -> None:
    """An earlier report's figure that is no longer drawn would mislead. The user's own files stay."""
    listing = folder / WRITTEN
    earlier_names = listing.read_text(errors="replace").split() if listing.exists() else []
    for file in folder.iterdir():
        if file.name in earlier_names and file.name not in new_names:
            file.unlink()
    write_atomically(listing, "\n".join(new_names).encode())
