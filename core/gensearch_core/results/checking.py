"""Finding the damage in a results folder, and rebuilding what needs no solving."""

from collections.abc import Iterator
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from gensearch_core.errors import InputError
from gensearch_core.results.folder import (
    RECORDS_FOLDER,
    RUN_FILE,
    SUMMARY_FILE,
    load_results,
    picture_name,
    record_in,
    record_path,
    recorded_indices,
)
from gensearch_core.results.manifest import Manifest
from gensearch_core.results.picture_files import is_picture_of, write_picture
from gensearch_core.results.summary import is_summary_of, write_summary
from gensearch_core.shelf import Shelf
from gensearch_core.solution import Solution
from gensearch_core.storage import locked


class Finding(NamedTuple):
    """One thing that a check found wrong.

    Attributes:
        path: The file or folder that it concerns.
        message: One line for the user, which starts with the path.
        repaired: Whether it has been put right.
    """

    path: Path
    message: str
    repaired: bool = False


def check_results(folder: str | PathLike[str], repair: bool = True) -> list[Finding]:
    """Verify every file of a results folder. Records and run.json are never changed.

    Args:
        folder: The results folder.
        repair: Whether to write again any picture or summary that is missing or damaged.

    Returns:
        What was wrong. The list is empty if the folder is sound and its run is complete.

    Raises:
        InputError: If it is not a results folder or, with `repair`, another process is writing to it.
    """
    folder = Path(folder)
    try:
        manifest = load_results(folder).run
    except InputError as error:
        if not (folder / RUN_FILE).is_file():
            raise
        return [Finding(folder / RUN_FILE, str(error))]
    with locked(folder) if repair else nullcontext():
        return list(_check_files(folder, manifest, repair))


def _check_files(folder: Path, manifest: Manifest, repair: bool) -> Iterator[Finding]:
    indices = recorded_indices(folder)
    rows = Shelf[dict[str, Any]]()
    for index in indices:
        try:
            record = record_in(folder, index, manifest)
        except InputError as error:
            yield Finding(record_path(folder, index), str(error))
            continue
        picture = picture_name(index, record.result.name)
        was_drawn = record.row.get("picture") or (folder / picture).exists()
        if isinstance(record.result, Solution) and was_drawn:
            record.row["picture"] = picture
            yield from _check_picture(folder / picture, record.result, record.checksum, repair)
        rows.put(index, record.row)

    yield from _check_completeness(folder, indices, manifest["items"])
    if indices:
        yield from _check_summary(folder / SUMMARY_FILE, rows, repair)


def _check_picture(path: Path, solution: Solution, checksum: str | None, repair: bool) -> Iterator[Finding]:
    if is_picture_of(path, checksum):
        return
    fault = "is damaged" if path.exists() else "is missing"
    if repair:
        write_picture(path, solution, checksum)
    yield Finding(path, f"{path}: {fault}", repaired=repair)


def _check_completeness(folder: Path, indices: list[int], items: int) -> Iterator[Finding]:
    missing = items - sum(index < items for index in indices)
    if missing > 0:
        records = folder / RECORDS_FOLDER
        advice = "run the same solve command again to finish the run"
        yield Finding(records, f"{records}: has no record for {missing:,} of {items:,} items; {advice}")


def _check_summary(path: Path, rows: Shelf[dict[str, Any]], repair: bool) -> Iterator[Finding]:
    if is_summary_of(path, rows.values()):
        return
    fault = "differs from the records" if path.exists() else "is missing"
    if repair:
        write_summary(path, rows.values())
    yield Finding(path, f"{path}: {fault}", repaired=repair)
