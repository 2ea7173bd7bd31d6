"""Loads a user's own data: IDX files, or one subfolder of pictures for each class."""

from pathlib import Path

import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.imaging import fitted
from gensearch_core.outline import SOURCE
from gensearch_core.reading.files import subfolders_in
from gensearch_core.reading.objects import pictures_below, read_object, split_folders
from gensearch_models.datasets.dataset import Dataset
from gensearch_models.datasets.idx import find_idx, parse_idx, unpacked, upright

HOLD_OUT_EVERY = 10

_Split = tuple[list[np.ndarray], np.ndarray, tuple[str, ...]]  # the images, their labels, and the classes' names


def load_own(folder: Path, split: str) -> Dataset:
    """Load the "train" or "test" split of a folder. If it has no test split, a tenth of each class is held out.

    Raises:
        InputError: The folder has another layout, or a file cannot be read.
    """
    load = _from_idx if find_idx(folder, "train", "images") else _from_pictures
    images, labels, class_names = load(folder, split)
    stack = np.array(images, np.uint8).reshape(-1, SOURCE, SOURCE)
    return Dataset(stack, labels.astype(np.int64), class_names, {"source": folder.resolve().name})


def _from_idx(folder: Path, split: str) -> _Split:
    has_test = find_idx(folder, "test", "images") is not None
    stored_split = split if has_test else "train"
    images = _idx_array(folder, stored_split, "images")
    labels = _idx_array(folder, stored_split, "labels")
    if len(images) != len(labels):
        raise InputError(f"{folder}: has {len(images):,} {stored_split} images but {len(labels):,} labels")
    classes = np.unique(_idx_array(folder, "train", "labels"))
    unknown = np.setdiff1d(labels, classes)
    if len(unknown):
        raise InputError(f"{folder}: the test label {unknown[0]} is not among the training labels")
    rows = np.arange(len(labels)) if has_test else _rows_of(split, labels)
    chosen = [fitted(image, SOURCE) for image in images[rows]]
    return chosen, np.searchsorted(classes, labels[rows]), tuple(map(str, classes))


def _idx_array(folder: Path, split: str, part: str) -> np.ndarray:
    path = find_idx(folder, split, part)
    if path is None:
        raise InputError(f"{folder}: has {split} images but no IDX file of their {part}")
    array = parse_idx(path, unpacked(path), part)
    return upright(path, array) if part == "images" else array


def _from_pictures(folder: Path, split: str) -> _Split:
    """A class is a subfolder. Without a `test` folder, the training pictures are divided between the two splits."""
    splits = split_folders(folder)
    training = splits.get("train", folder)
    class_names = tuple(path.name for path in subfolders_in(training))
    if not class_names:
        raise InputError(f"{folder}: must hold IDX files, or one subfolder of pictures for each class")
    has_test = "test" in splits
    files: list[Path] = []
    file_labels: list[int] = []
    for subfolder in subfolders_in(splits[split] if has_test else training):
        if subfolder.name not in class_names:
            raise InputError(f"{subfolder}: there is no class of this name in {training}")
        pictures = pictures_below(subfolder)
        if not pictures:
            raise InputError(f"{subfolder}: holds no pictures")
        files += pictures
        file_labels += [class_names.index(subfolder.name)] * len(pictures)
    labels = np.array(file_labels, np.int64)
    rows = np.arange(len(labels)) if has_test else _rows_of(split, labels)
    return [read_object(files[row]) for row in rows], labels[rows], class_names


def _rows_of(split: str, labels: np.ndarray) -> np.ndarray:
    """Every tenth image of a class is held out for testing, from its second, so that a class of one keeps its image."""
    held_out = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        held_out[np.flatnonzero(labels == label)[1::HOLD_OUT_EVERY]] = True
    return np.flatnonzero(held_out if split == "test" else ~held_out)
