"""The sets. All come from test splits, or from icons that no network, library or calibration of ours has used."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gensearch.training import examples
from gensearch.training.trials import Example, foreign_examples
from gensearch_core.constellation import CANVAS
from gensearch_core.pose import USUAL_POSE
from gensearch_models.datasets import load_dataset
from gensearch_models.drawings.icons import IconSet, Labeller, labelled_silhouettes
from gensearch_models.matching import shipped_names

LEVEL = 11
UNSEEN_ICONS = IconSet("openmoji", "1.2.29", has_plain_titles=True)  # CC BY-SA 4.0, so it is only measured with
ICON_FOLDER = Path("build/icons")
NAMES_OFFERED = 50

Maker = Callable[[np.random.Generator], Example]
Settings = Callable[[Example, np.random.Generator], dict[str, Any]]


class Row(NamedTuple):
    """One set, and how it is solved."""

    title: str
    make: Maker
    model: str
    settings: Settings = lambda example, random: {}


def rows() -> Iterator[Row]:
    """The table's rows, with the slow ones last."""
    digits = images("mnist")
    clothes = images("fashion")
    yield Row("Ordinary digits", digits, "mnist")
    yield Row("Ordinary clothes", clothes, "fashion")
    yield Row("Small digits in a corner", images("mnist", examples.corner_pose), "mnist")
    yield Row("Digits turned by 80 to 280 degrees", images("mnist", examples.overturned_pose), "mnist")
    yield Row("Digits whose dots are shaken by 2 pixels", shaken_digit, "mnist")
    yield Row("Digits among noise of their own spacing", digits_among(examples.among_spaced_noise), "mnist")
    yield Row("Digits among curves of their own spacing", digits_among(examples.among_curves), "mnist")
    yield Row("Two digits at once", two_digits, "mnist")
    yield Row(
        "No object, spaced as an outline", lambda random: empty(examples.chained_dots(85, LEVEL, random)), "mnist"
    )
    yield Row("No object, evenly spaced", lambda random: empty(examples.even_dots(130, LEVEL, random)), "mnist")
    yield Row("Other objects' silhouettes", foreign_shape, "mnist")
    yield Row("Other objects' silhouettes", foreign_shape, "fashion")
    for model, make in (("mnist", digits), ("fashion", clothes)):
        yield Row("A weak search", make, model, lambda *_: {"population": 10, "generations": 1, "warm_start": 0})
        yield Row(
            "A short `paper` search", make, model, lambda *_: {"preset": "paper", "population": 50, "generations": 5}
        )
    yield Row("A cue for one wrong class", digits, "mnist", wrong_cue)
    yield Row("Other objects' silhouettes", named_shape(CANVAS), "auto")
    yield Row("Everyday objects", named_shape(examples.PUBLISHED_SIDE), "open")
    yield Row(f"The same, among {NAMES_OFFERED} wrong names", named_shape(examples.PUBLISHED_SIDE), "open", wrong_names)


def images(dataset: str, pose_for: Callable = lambda random: USUAL_POSE) -> Maker:
    """Constellations of a data set's test images."""

    def make(random: np.random.Generator) -> Example:
        image, label = _test_image(dataset, random)
        return Example(examples.among_noise(examples.image_outline(image, pose_for(random)), LEVEL, random), (label,))

    return make


def shaken_digit(random: np.random.Generator) -> Example:
    example = images("mnist")(random)
    return example._replace(item=examples.jittered(example.item, 2, random))


def digits_among(hidden: Callable) -> Maker:
    """`hidden` makes a constellation of an outline."""

    def make(random: np.random.Generator) -> Example:
        image, label = _test_image("mnist", random)
        return Example(hidden(examples.image_outline(image), LEVEL, random), (label,))

    return make


def two_digits(random: np.random.Generator) -> Example:
    """Either is a right answer."""
    pictures, labels = zip(*(_test_image("mnist", random) for _ in range(2)), strict=True)
    return Example(examples.among_noise(examples.pair_outline(*pictures, random), LEVEL, random), labels)


def empty(item) -> Example:
    return Example(item, (), has_object=False)


def foreign_shape(random: np.random.Generator) -> Example:
    return next(foreign_examples([loops for _, loops in _unseen_shapes()], 1, CANVAS, random))


def named_shape(side: int) -> Maker:
    """Its label is among the shipped names, so only `open` can be right."""

    def make(random: np.random.Generator) -> Example:
        label, loops = _unseen_shapes()[random.integers(len(_unseen_shapes()))]
        return next(foreign_examples([loops], 1, side, random))._replace(labels=(label,))

    return make


def wrong_cue(example: Example, random: np.random.Generator) -> dict[str, Any]:
    return {"classes": str((example.labels[0] + random.integers(1, 10)) % 10)}


def wrong_names(example: Example, random: np.random.Generator) -> dict[str, Any]:
    others = np.delete(shipped_names(), example.labels[0])
    return {"names": random.choice(others, NAMES_OFFERED, replace=False).tolist()}


def _test_image(dataset: str, random: np.random.Generator) -> tuple[np.ndarray, int]:
    data = _test_split(dataset)
    row = random.integers(len(data))
    return data.images[row], int(data.labels[row])


@cache
def _test_split(dataset: str):
    return load_dataset(dataset, "test")


@cache
def _unseen_shapes() -> list[tuple[int, list[np.ndarray]]]:
    found = labelled_silhouettes(UNSEEN_ICONS, Labeller(shipped_names()), ICON_FOLDER)
    return [(label, loops) for label, loops in found if not examples.is_garment(shipped_names()[label])]
