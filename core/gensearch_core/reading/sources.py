"""Sends each source to its reader, so that one bad item becomes a Failure and leaves the others alone."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.outcome import Failure
from gensearch_core.reading import in_memory
from gensearch_core.reading.archives import read_archive
from gensearch_core.reading.crops import Crop
from gensearch_core.reading.dot_tables import read_dot_table
from gensearch_core.reading.dots import constellation_in
from gensearch_core.reading.files import blaming, files_in
from gensearch_core.reading.manifests import recorded_truth, warn_of_missing_pictures
from gensearch_core.reading.matlab import read_matlab
from gensearch_core.reading.pictures import PICTURE_SUFFIXES, load_pixels
from gensearch_core.reading.spreadsheets import TABLE_SUFFIXES
from gensearch_core.reading.truth import FolderTruth, published_folders
from gensearch_core.sets import MANIFEST

# `Any` stands for what is in memory: an array or tensor of pixels or of (x, y), a Pillow image, bytes, or an open file.
Source: TypeAlias = Constellation | str | PathLike[str] | Any
Item: TypeAlias = Constellation | Failure

_TYPES_WITH_A_NAME = (Constellation, Failure, str, PathLike)
# In a folder, a .txt or a .mat file is more likely to hold notes or results than a stimulus.
_FOLDER_SUFFIXES = (*PICTURE_SUFFIXES, ".csv", ".tsv", ".npz")
_DEEPEST_BATCH = 3  # how far batches may lie inside batches
_SET_READERS = {".npz": read_archive, ".mat": read_matlab}


def is_batch(source: Source) -> bool:
    """Whether a value is several sources. A path counts as one, whatever it holds."""
    try:
        return not (isinstance(source, _TYPES_WITH_A_NAME) or in_memory.is_one(source))
    except InputError:
        return False  # Reading it will say what is wrong.


def read(path: Source, crop: Crop | None = None) -> Constellation:
    """Read one constellation.

    Args:
        path: The path of a picture or of a table of dots. It may also be something in memory: an array or tensor of
            pixels, a list or data frame of (x, y), a Pillow image, a picture's bytes, or an open file.
        crop: The stimulus's left, top, width and height, in the source's pixels. By default it is looked for.

    Returns:
        The constellation, with any truth that its set or folder gives.

    Raises:
        InputError: It cannot be read, or does not hold exactly one constellation.

    Example:
        >>> read([(20, 30), (150, 90)]).dots.tolist()
        [[20, 30], [150, 90]]
    """
    items = list(itertools.islice(read_all(path, crop), 2))
    if len(items) != 1:
        with blaming(path if isinstance(path, _TYPES_WITH_A_NAME) else "stimulus"):
            raise InputError(f"holds {'several constellations' if items else 'no constellation'}, and one is needed")
    if isinstance(items[0], Failure):
        raise InputError(items[0].error)
    return items[0]


def read_all(sources: Source | Iterable[Source], crop: Crop | None = None) -> Iterator[Constellation | Failure]:
    """Read many constellations, one at a time, so that a large set is never whole in memory.

    Args:
        sources: Anything that `read` takes, the path of an .npz or .mat set or of a folder, or a list, stack or
            dictionary of these. A dictionary's keys become the names.
        crop: The stimulus's left, top, width and height in each picture or table. By default it is looked for.

    Returns:
        An iterator over the constellations, in order. One that cannot be read is a `Failure`, whose `error` says why.

    Example:
        >>> [item.name for item in read_all({"near": [(20, 30), (25, 30)], "far": [(20, 30), (150, 90)]})]
        ['near', 'far']
    """
    return _Reader(crop).read_source(sources, "stimulus")


class _Reader:
    """One call of `read_all`. It reads each folder's truth only once."""

    def __init__(self, crop: Crop | None) -> None:
        self._crop = crop
        self._truths: dict[Path, FolderTruth] = {}

    def read_source(self, source: Any, name: str, depth: int = 0) -> Iterator[Item]:
        """`name` is for a source that has none of its own, and `depth` counts the batches around it."""
        if isinstance(source, Constellation | Failure):
            yield source
        elif isinstance(source, str | PathLike):
            yield from self._read_path(Path(source))
        elif depth and isinstance(source, list | tuple) and not source:
            # Passing over an empty member would move the later results up a place.
            yield Failure(name, f"{name}: has no dots")
        elif isinstance(source, Mapping) and _has_sources_as_keys(source):
            yield from self.read_source(list(source), name, depth)
        elif depth < _DEEPEST_BATCH and is_batch(source):
            for member_name, member in in_memory.members_of(source, name):
                yield from self.read_source(member, member_name, depth + 1)
        else:
            try:
                with blaming(name):
                    yield in_memory.read_value(source, name, self._crop)
            except InputError as error:
                yield Failure(name, str(error))

    def _read_path(self, path: Path) -> Iterator[Item]:
        try:
            with blaming(path):
                yield from self._read_folder(path) if path.is_dir() else self._read_with_truth(path)
        except InputError as error:
            yield Failure(path.stem or str(path), str(error))

    def _read_folder(self, folder: Path) -> Iterator[Item]:
        files = files_in(folder, _FOLDER_SUFFIXES)
        if not files:
            inner_folders = published_folders(folder)
            if not inner_folders:
                raise InputError(f"holds no {', '.join(_FOLDER_SUFFIXES)} files (folders inside it are not searched)")
            for inner in inner_folders:
                yield from self._read_path(inner)
            return
        truth = self._truth_of(folder)
        warn_of_missing_pictures(folder, files)
        names = []
        for path in files:
            for item in self._read_path(path):
                names.append(item.name)
                yield item
        if not names:
            raise InputError("holds a table of truths, but no stimulus")
        truth.warn_of_gaps(names)

    def _read_with_truth(self, path: Path) -> Iterator[Item]:
        path.stat()  # A missing file is reported as that, before anything is said of its folder.
        truth = self._truth_of(path.parent)
        if path.name == MANIFEST or truth.holds_truth(path):
            return  # A shell's `folder/*` names these along with the stimuli.
        for item in self._read_file(path):
            if isinstance(item, Constellation):
                try:
                    with blaming(path):
                        item = truth.attach(item)
                except InputError as error:
                    item = Failure(item.name, str(error))
            yield item

    def _read_file(self, path: Path) -> Iterator[Item]:
        suffix = path.suffix.lower()
        if suffix in _SET_READERS:
            if self._crop is not None:
                raise InputError("is a set, and --crop is for pictures and tables")
            yield from _SET_READERS[suffix](path)
        elif suffix in TABLE_SUFFIXES:
            yield from read_dot_table(path, self._crop)
        else:
            yield constellation_in(load_pixels(path), path.stem, self._crop, recorded_truth(path))

    def _truth_of(self, folder: Path) -> FolderTruth:
        if folder not in self._truths:
            self._truths[folder] = FolderTruth(folder)
        return self._truths[folder]


def _has_sources_as_keys(batch: Mapping[Any, Any]) -> bool:
    """Whether a dictionary is like {path: label}, and not like {name: stimulus}."""
    if any(_is_source(key) for key in batch if not isinstance(key, str)):
        return True
    values_are_labels = all(isinstance(value, str | Real | None) and not _is_source(value) for value in batch.values())
    return values_are_labels and any(map(_is_source, batch))


def _is_source(value: object) -> bool:
    if isinstance(value, str):
        return os.path.exists(value)  # noqa: PTH110  Path.exists raises for a name that is too long.
    return isinstance(value, _TYPES_WITH_A_NAME)
