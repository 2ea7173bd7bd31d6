"""Labelled 28 x 28 images: the public data sets, or a user's own. Start with `load_dataset`. Nothing imports torch."""

from os import PathLike
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_models.datasets.dataset import SPLITS, Dataset
from gensearch_models.datasets.own import load_own
from gensearch_models.datasets.public import PUBLIC_SETS, load_public

__all__ = ["PUBLIC_SETS", "Dataset", "load_dataset"]


def load_dataset(name: str | PathLike[str], split: str, folder: str | PathLike[str] | None = None) -> Dataset:
    """Load one split of a data set.

    Args:
        name: "mnist", "fashion", or a user's folder of IDX files or of one subfolder of pictures for each class.
        split: "train" or "test".
        folder: Where a public set's IDX files are. By default they are looked for, and else downloaded.

    Returns:
        The split's images and their labels.

    Raises:
        InputError: The name or split is unknown, or a file is missing or damaged.
        GenSearchError: A download failed.
    """
    if split not in SPLITS:
        raise InputError(f"split: must be {' or '.join(SPLITS)}, got {split!r:.40}")
    if name in PUBLIC_SETS:
        return load_public(str(name), split, None if folder is None else Path(folder))
    if not Path(name).is_dir():
        raise InputError(f"dataset: must be {', '.join(PUBLIC_SETS)} or a folder, got {str(name)!r}")
    return load_own(Path(name), split)
