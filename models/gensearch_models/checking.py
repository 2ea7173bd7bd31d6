"""Finding the damage in a model's folder. Nothing in one can be rebuilt without training, so nothing is changed."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.results.checking import Finding
from gensearch_models.card import CARD_FILE, read_card
from gensearch_models.card_files import advice_for, read_weights
from gensearch_models.drawings import collection
from gensearch_models.model import read_model, weights_path
from gensearch_models.training.run import PLAN_FILE


def is_model_folder(folder: str | PathLike[str]) -> bool:
    """Whether a folder holds any of a model's files: sound or not, finished or not."""
    names = CARD_FILE, PLAN_FILE, collection.CARD_FILE, collection.WEIGHTS_FILE, "classifier.safetensors"
    return any((Path(folder) / name).is_file() for name in names)


def check_model(folder: str | PathLike[str]) -> list[Finding]:
    """Find what is wrong in a folder that `train` wrote.

    Returns:
        One finding for each fault, or none if the model is sound and finished.

    Raises:
        InputError: The folder holds none of a model's files.
    """
    folder = Path(folder)
    if not is_model_folder(folder):
        raise InputError(f"{folder}: is not a model's folder")
    if collection.is_collection(folder):
        return _check_model_of_drawings(folder)
    return _check_model_of_images(folder)


def _check_model_of_drawings(folder: Path) -> list[Finding]:
    card = folder / collection.CARD_FILE
    if findings := _findings(card, collection.read_collection_card, card):
        return findings
    return _findings(folder / collection.WEIGHTS_FILE, collection.read_collection, folder)


def _check_model_of_images(folder: Path) -> list[Finding]:
    card = folder / CARD_FILE
    if not card.is_file():
        is_unfinished = (folder / PLAN_FILE).is_file()
        advice = "run the same train command again to finish the model" if is_unfinished else advice_for(card)
        return [Finding(card, f"{card}: is missing; {advice}")]
    if findings := _findings(card, read_card, card):
        return findings
    for kind, network in read_card(card).networks.items():
        path = weights_path(folder, kind)
        findings += _findings(path, read_weights, path, network.sha256, CARD_FILE)
    return findings or _findings(folder, read_model, folder)


def _findings(path: Path, read: Callable[..., object], *arguments: object) -> list[Finding]:
    """Try `read(*arguments)`, and blame any failure on `path`."""
    try:
        read(*arguments)
    except InputError as error:
        return [Finding(path, str(error))]
    except OSError as error:
        return [Finding(path, f"{path}: {error.strerror}")]
    return []
