"""The published stimuli with their truth, and constellations of test drawings."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from gensearch import Constellation, read_all
from gensearch.training import examples
from gensearch_models.drawings.reading import read_drawings

SEED = 2026
SKETCHES = ("apple", "piano")  # the others are outlines of photographs


@cache
def published(folder: Path) -> list[Constellation]:
    """The stimuli in a folder, named OBJECT_LEVEL. They have their true dots if the data set's layout gives them."""
    items = [item for item in read_all(folder) if isinstance(item, Constellation)]
    return [replace(item, true_name=_object_of(item)) for item in items]


def level_of(item: Constellation) -> int:
    return int(item.name.rpartition("_")[2])


def is_sketch(item: Constellation) -> bool:
    return item.true_name in SKETCHES


def test_drawings(data: Path, count: int) -> list[Constellation]:
    """At level 11, and at the size of the published stimuli."""
    drawings = read_drawings(data / "quickdraw" / "test.ndjson.gz")
    random = np.random.default_rng(SEED)
    items = []
    for row in random.permutation(len(drawings))[:count]:
        word, strokes = drawings[row]
        outline = examples.drawn_outline(strokes, examples.PUBLISHED_SIDE, random)
        items.append(replace(examples.among_noise(outline, 11, random), true_name=word))
    return items


def _object_of(item: Constellation) -> str:
    """THINGS numbers the meanings of a word, as in clipper1, and then its photographs."""
    words = Path(item.name).name.split("_")[:-2]
    return " ".join(word.rstrip("0123456789") for word in words)
