"""The public data sets: whose they are, where they live, and what their files must hold."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from gensearch_core.errors import DamagedFileError, GenSearchError, InputError
from gensearch_models.datasets.dataset import Dataset
from gensearch_models.datasets.idx import DIMENSIONS, find_idx, parse_idx, unpacked

DATA_VARIABLE = "GENSEARCH_DATA"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublicSet:
    """A data set's credit, and how to fetch and verify it."""

    title: str
    credit: str
    licence: str
    class_names: tuple[str, ...]
    home: str  # the address of the folder that has its files
    sha256: dict[str, str]  # of each file once unpacked, since mirrors and distributions compress them differently
    system_folder: Path | None = None


PUBLIC_SETS = {
    "mnist": PublicSet(
        title="MNIST",
        credit="Yann LeCun, Corinna Cortes and Christopher J. C. Burges",
        licence="CC BY-SA 3.0",
        class_names=tuple("0123456789"),
        home="https://ossci-datasets.s3.amazonaws.com/mnist/",
        sha256={
            "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        },
    ),
    "fashion": PublicSet(
        title="Fashion-MNIST",
        credit="Han Xiao, Kashif Rasul and Roland Vollgraf; copyright 2017 Zalando SE",
        licence="MIT",
        class_names=(
            *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
            *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
        ),
        home="https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        sha256={
            "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        },
        system_folder=Path("/usr/share/datasets/fashion-mnist"),  # Debian's dataset-fashion-mnist
    ),
}


def load_public(name: str, split: str, folder: Path | None) -> Dataset:
    """Load a split of a public data set. The arguments and errors are as for `load_dataset`."""
    public = PUBLIC_SETS[name]
    images = _array(name, split, "images", folder)
    labels = _array(name, split, "labels", folder)
    source = {"source": public.title, "credit": public.credit, "licence": public.licence}
    return Dataset(images, labels.astype(np.int64), public.class_names, source)


def _array(name: str, split: str, part: str, folder: Path | None) -> np.ndarray:
    """A split's images or labels, from the first place that has them, or else downloaded."""
    public = PUBLIC_SETS[name]
    file_name = f"{'train' if split == 'train' else 't10k'}-{part}-idx{DIMENSIONS[part]}-ubyte"
    found = (find_idx(place, split, part) for place in _places(name, folder))
    path = next((path for path in found if path), None)
    if path is None and folder is not None:
        raise InputError(f"{folder}: has no {file_name} or {file_name}.gz")
    path = path or _download(name, file_name)
    content = _verified(path, public.sha256[file_name])
    if content is None and path.parent == _cache(name):
        _log.warning("%s: is damaged; trying to download it again", path)
        path.unlink()
        path = _download(name, file_name)
        content = _verified(path, public.sha256[file_name])
    if content is None:
        advice = f"replace it with {public.home}{file_name}.gz"
        raise DamagedFileError(f"{path}: is damaged, or is not from {public.title}: its hash differs; {advice}")
    return parse_idx(path, content, part)


def _verified(path: Path, sha256: str) -> bytes | None:
    """A file's unpacked content, or None unless that has this hash."""
    try:
        content = unpacked(path)
    except InputError:
        return None
    return content if hashlib.sha256(content).hexdigest() == sha256 else None


def _places(name: str, folder: Path | None) -> list[Path]:
    """The folders to look in, in order. One that the user names may hold the files, or a subfolder for each set."""
    if folder is not None:
        return [folder / name, folder]
    places = []
    if os.environ.get(DATA_VARIABLE):
        places += _places(name, Path(os.environ[DATA_VARIABLE]))
    system_folder = PUBLIC_SETS[name].system_folder
    if system_folder:
        places.append(system_folder)
    return [*places, _cache(name)]


def _cache(name: str) -> Path:
    return platformdirs.user_cache_path("gensearch") / "datasets" / name


def _download(name: str, file_name: str) -> Path:
    import pooch  # type: ignore[import-untyped]  # slow to import, and seldom needed
    import requests

    public = PUBLIC_SETS[name]

    def fetch_checked(url: str, temporary: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=30)(url, temporary, None)
        if _verified(Path(temporary), public.sha256[file_name]) is None:
            raise InputError("its hash differs")

    packed = f"{file_name}.gz"
    store = pooch.create(_cache(name), public.home, registry={packed: None})
    try:
        return Path(store.fetch(packed, downloader=fetch_checked))
    except (InputError, requests.RequestException) as error:
        cause = "is not the expected file" if isinstance(error, InputError) else "could not be downloaded"
        advice = f"put the IDX files of {public.title} in a folder, and name it with --data or {DATA_VARIABLE}"
        raise GenSearchError(f"{public.home}{packed}: {cause}; {advice}") from error
