"""Writes a run's results as they come, and lets the same run carry on after an interruption."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gensearch_core import gives_same_answers
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.results.archive import verified_checksum
from gensearch_core.results.folder import (
    RECORDS_FOLDER,
    RUN_FILE,
    SUMMARY_FILE,
    is_search_of,
    picture_name,
    record_in,
    record_path,
    recorded_indices,
)
from gensearch_core.results.manifest import (
    FORMAT,
    VERSION,
    Manifest,
    Run,
    identity,
    manifest_of,
    read_run,
    release_of,
    with_every_setting,
)
from gensearch_core.results.picture_files import is_picture_of, write_picture
from gensearch_core.results.record import encode_record
from gensearch_core.results.summary import write_summary
from gensearch_core.shelf import Shelf
from gensearch_core.showing.describing import describe, summary_row
from gensearch_core.solution import Failure, Solution
from gensearch_core.storage import claimed_folder, write_atomically


class ResultsWriter:
    """Adds results to the folder that `open_results` holds. An item's index is its place in the input, from 0.

    Attributes:
        folder: The results folder.
        run: The run that it holds.
    """

    def __init__(self, folder: Path, run: Run, pictures: bool = True) -> None:
        self.folder = folder
        self.run = run
        self._draws_pictures = pictures
        self._manifest = read_run(folder / RUN_FILE) if (folder / RUN_FILE).exists() else manifest_of(run)
        self._identity = identity(self._manifest)
        # The summary's row of every item seen so far, so that no record is read twice. A damaged record has None.
        self._rows = Shelf[dict[str, Any] | None]()

    def indices(self) -> list[int]:
        """The items that have a record, whether sound or not."""
        return recorded_indices(self.folder)

    def solved(self, index: int) -> Solution | None:
        """Look for an item's solution in the folder, and draw its picture again if that is missing or damaged.

        Args:
            index: The item's place in the input.

        Returns:
            The solution, or None if the item is missing, failed or damaged, and so must be solved.
        """
        return self._read(index, redraw=self._draws_pictures)

    def add(self, index: int, result: Solution | Failure) -> None:
        """Keep an item's result, in place of any that it had. The record is on the disk when this returns.

        Args:
            index: The item's place in the input.
            result: Its solution, or the reason why it has none.

        Raises:
            GenSearchError: If the solution comes from other weights than the run's.
            OSError: If the disk is full. The records that were already kept stay whole.
        """
        if isinstance(result, Solution) and result.answer.provenance.weights_hash != self.run.weights:
            raise GenSearchError(f"{self.folder}: the model's weights changed during the run")

        reference = None if self.run.reference is None else np.array(self.run.reference, int)
        row = {"index": index, **summary_row(describe(result, reference))}
        if isinstance(result, Solution) and self._draws_pictures:
            row["picture"] = picture_name(index, result.name)

        content = encode_record(result, row, self._identity)
        (self.folder / RECORDS_FOLDER).mkdir(exist_ok=True)
        write_atomically(record_path(self.folder, index), content)
        if isinstance(result, Solution) and self._draws_pictures:
            write_picture(self.folder / row["picture"], result, verified_checksum(content))
        self._rows.put(index, row)

    def summarise(self, redraw: bool = True) -> None:
        """Write summary.csv, with a row for every sound record.

        Args:
            redraw: Whether to draw any missing pictures of the records that this writer has not yet read.
        """
        if not (self.folder / RECORDS_FOLDER).exists():
            return
        for index in self.indices():
            if index not in self._rows:
                self._read(index, redraw=redraw and self._draws_pictures)
        write_summary(self.folder / SUMMARY_FILE, (row for row in self._rows.values() if row))

    def _read(self, index: int, *, redraw: bool) -> Solution | None:
        """As `solved`. It also notes the item's row for the summary."""
        try:
            record = record_in(self.folder, index, self._manifest)
        except InputError:
            self._rows.put(index, None)
            return None
        if isinstance(record.result, Failure):
            self._rows.put(index, record.row)
            return None

        picture = picture_name(index, record.result.name)
        has_picture = is_picture_of(self.folder / picture, record.checksum)
        if redraw and not has_picture:
            write_picture(self.folder / picture, record.result, record.checksum)
            has_picture = True
        self._rows.put(index, record.row | {"picture": picture if has_picture else None})

        # A record of version 1 names no run, so its own settings must show that it belongs here.
        if record.run is None and not is_search_of(record.result, self._manifest):
            return None
        return record.result


@contextmanager
def open_results(folder: str | PathLike[str], run: Run, *, pictures: bool = True) -> Iterator[ResultsWriter]:
    """Hold a folder for a run's results, in a `with` block. The summary is written however the block ends.

    Args:
        folder: A folder that is new, is empty, or holds some results of this same run.
        run: What is being solved, and how.
        pictures: Whether to draw a picture of each solution.

    Yields:
        The writer, which says what is already solved and adds the rest.

    Raises:
        InputError: If the folder holds another run or other files, was begun by a release that searches differently,
            or is held by another process. Nothing in it is changed.
    """
    folder = Path(folder)
    manifest = manifest_of(run)

    def comparable(_: Manifest) -> Manifest:
        """The folder's own manifest, changed to equal ours in all that does not make it another run."""
        stored = read_run(folder / RUN_FILE)
        _refuse_other_release(folder, stored, run)
        ignored = {name: manifest[name] for name in ("version", "release", "checksum")}
        return with_every_setting(stored) | ignored

    with claimed_folder(folder / RUN_FILE, FORMAT, VERSION, manifest, comparable):
        writer = ResultsWriter(folder, run, pictures)
        has_ended = False
        try:
            yield writer
            has_ended = True
        finally:
            writer.summarise(redraw=has_ended)  # an interruption must not wait for drawing


def _refuse_other_release(folder: Path, stored: Manifest, run: Run) -> None:
    """The same settings and weights can give other answers in another release, and one run must not mix the two."""
    release = release_of(stored)
    if gives_same_answers(release, run.release):
        return
    kept = len(recorded_indices(folder))
    advice = "name a new folder"
    if kept < stored["items"]:
        advice = f"finish the run with GenSearch {release}, or {advice}"
    raise InputError(
        f"{folder}: keeps {kept:,} of {stored['items']:,} results from GenSearch {release}, "
        f"and {run.release} searches differently; {advice}"
    )
