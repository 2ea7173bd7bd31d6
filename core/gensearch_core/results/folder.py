"""Where things are in a results folder, and reading it back."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, overload

from gensearch_core.errors import InputError
from gensearch_core.results.manifest import Manifest, damaged_run, identity, read_run, with_every_setting
from gensearch_core.results.record import ADVICE, Record, read_record
from gensearch_core.showing.frames import to_frame
from gensearch_core.solution import Failure, Solution
from gensearch_core.spec import as_tuples

if TYPE_CHECKING:
    import pandas as pd

RUN_FILE = "run.json"
SUMMARY_FILE = "summary.csv"
RECORDS_FOLDER = "records"
_LONGEST_NAME_IN_A_PATH = 48


class Results(Sequence[Solution | Failure]):
    """The finished items of a run, in input order, as `load_results` gives them.

    Index it, slice it or loop over it as a list. Each item is a Solution, or a Failure if its stimulus could not be
    read or solved. An item is read from the disk when it is asked for, and raises InputError then if it is damaged.

    Attributes:
        folder: The results folder.
        indices: Each item's place in the run's input, from 0. An unfinished run may have gaps.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = read_run(folder / RUN_FILE)
        self.indices = recorded_indices(folder)

    @cached_property
    def run(self) -> Manifest:
        """The content of run.json: the inputs' hash, the settings, the seed and the weights."""
        if "checksum" not in self._manifest and not self._records_agree_with_manifest():
            raise damaged_run(self.folder / RUN_FILE)
        return self._manifest

    @property
    def complete(self) -> bool:
        """Whether every item has a result. It is False while the run goes on, and after it was interrupted."""
        return len(self) == self._manifest["items"]

    def solutions(self) -> Iterator[Solution]:
        """The items that did not fail, one at a time."""
        return (result for result in self if isinstance(result, Solution))

    def to_frame(self) -> "pd.DataFrame":
        """The results as a table.

        Returns:
            A pandas data frame with a row for each result, and the columns of summary.csv.

        Raises:
            InputError: If a record is damaged.
        """
        return to_frame(self).assign(index=self.indices)

    def __repr__(self) -> str:
        return f"<Results in {str(self.folder)!r}: {len(self):,} of {self._manifest['items']:,}>"

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, position: int) -> Solution | Failure: ...

    @overload
    def __getitem__(self, position: slice) -> list[Solution | Failure]: ...

    def __getitem__(self, position: int | slice) -> Solution | Failure | list[Solution | Failure]:
        if isinstance(position, slice):
            return [record_in(self.folder, index, self._manifest).result for index in self.indices[position]]
        return record_in(self.folder, self.indices[position], self._manifest).result

    def _records_agree_with_manifest(self) -> bool:
        """Version 1's manifest has no checksum, so it is trusted if a solution was searched as it says, or none was."""
        if len(self) > self._manifest["items"]:
            return False
        has_solutions = False
        for index in self.indices:
            try:
                result = read_record(record_path(self.folder, index)).result
            except InputError:
                continue
            if isinstance(result, Solution):
                if is_search_of(result, self._manifest):
                    return True
                has_solutions = True
        return not has_solutions


def load_results(folder: str | PathLike[str]) -> Results:
    """Open a results folder, whichever release wrote it. This needs no model, and works while the run goes on.

    Args:
        folder: A folder that `gensearch solve --out` or `gensearch jobs fetch --out` has filled.

    Returns:
        The results that are there now, in input order.

    Raises:
        InputError: If it is not a results folder, its run.json is damaged, or it needs a newer GenSearch.
    """
    if not (Path(folder) / RUN_FILE).is_file():
        raise InputError(f"{folder}: is not a results folder: it has no {RUN_FILE}")
    return Results(Path(folder))


def record_path(folder: Path, index: int) -> Path:
    """The file of the item that has this place in the input."""
    return folder / RECORDS_FOLDER / f"{index:06d}.npz"


def picture_name(index: int, name: str) -> str:
    """The path of an item's picture within the folder. The index keeps items apart, so the name may be cut."""
    safe_name = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_NAME_IN_A_PATH]
    return f"pictures/{index:06d}-{safe_name}.png"


def recorded_indices(folder: Path) -> list[int]:
    """The items that have a record, whether sound or not, in order."""
    stems = (path.stem for path in (folder / RECORDS_FOLDER).glob("*.npz"))
    return sorted(int(stem) for stem in stems if stem.isdecimal() and stem == f"{int(stem):06d}")


def record_in(folder: Path, index: int, manifest: Manifest) -> Record:
    """Read an item's record.

    Raises:
        InputError: If it is damaged, or was not written for this item of the run that the manifest describes.
    """
    path = record_path(folder, index)
    record = read_record(path)
    if not _belongs_to_run(record, manifest):
        raise InputError(f"{path}: belongs to another run than {RUN_FILE} describes; {ADVICE}")
    if record.row.get("index") != index:
        raise InputError(f"{path}: belongs to another item; {ADVICE}")
    return record


def is_search_of(solution: Solution, manifest: Manifest) -> bool:
    """Whether the solution was searched with the manifest's settings, seed and weights."""
    settings = {name: as_tuples(value) for name, value in with_every_setting(manifest)["spec"].items()}
    return (
        vars(solution.spec) == settings
        and solution.seed == manifest["seed"]
        and solution.answer.provenance.weights_hash == manifest["weights"]
    )


def _belongs_to_run(record: Record, manifest: Manifest) -> bool:
    if record.run is not None:
        return record.run == identity(manifest)
    # A record of version 1 names no run, so only its weights can be compared.
    if isinstance(record.result, Failure):
        return True
    return bool(record.result.answer.provenance.weights_hash == manifest["weights"])
