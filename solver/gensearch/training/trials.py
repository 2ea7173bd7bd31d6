"""What a calibration is fitted on: stimuli and settings of every kind that the belief must allow for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from gensearch.belief.belief import NOTHING, OTHER_CLASS, OTHER_OBJECT, RIGHT
from gensearch.training import examples
from gensearch.training.examples import Lines
from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.pose import USUAL_POSE, random_pose
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_models.datasets import Dataset
from gensearch_models.drawings.library import everyday_library
from gensearch_models.matching import shipped_names

LEVELS = (9, 11, 11, 11, 11, 13, 14, 15, 17, 17)
FOREIGN_SHARE = 0.2  # other objects, for each of the model's own
EMPTY_SHARE = 0.12  # stimuli without an object, likewise


class Example(NamedTuple):
    """A stimulus, and the labels that are right for it. There are none if it shows another object, or nothing."""

    item: Constellation
    labels: tuple[int, ...]
    has_object: bool = True

    def outcome(self, label: int) -> int:
        """Which of the belief's outcomes holds for an answer."""
        if label in self.labels:
            return RIGHT
        if self.labels:
            return OTHER_CLASS
        return OTHER_OBJECT if self.has_object else NOTHING


def image_examples(dataset: Dataset, count: int, random: np.random.Generator) -> Iterator[Example]:
    """Constellations of a data set's images, mostly ordinary ones. Every class is equally likely, as in training."""
    rows_by_class = [np.flatnonzero(dataset.labels == label) for label in np.unique(dataset.labels)]
    for _ in range(count):
        rows = [random.choice(rows_by_class[random.integers(len(rows_by_class))]) for _ in range(2)]
        image, second_image = dataset.images[rows]
        labels = tuple(dataset.labels[rows].tolist())
        level = int(random.choice(LEVELS))
        kind = random.random()
        if kind < 0.04:
            yield Example(examples.among_noise(examples.pair_outline(image, second_image, random), 11, random), labels)
            continue
        if kind < 0.14:
            pose = examples.overturned_pose(random)
        elif kind < 0.22:
            pose = examples.corner_pose(random)
        else:
            pose = random_pose(random, 20, (0.7, 1.1), 30) if kind < 0.34 else USUAL_POSE
        outline = examples.image_outline(image, pose)
        if kind < 0.88:
            item = examples.among_noise(outline, level, random)
        elif kind < 0.94:
            item = examples.jittered(examples.among_noise(outline, level, random), random.uniform(1, 3), random)
        elif kind < 0.97:
            item = examples.among_spaced_noise(outline, level, random)
        else:
            item = examples.among_curves(outline, level, random)
        yield Example(item, labels[:1])


def drawing_examples(
    drawings: Sequence[tuple[int, Lines]], count: int, random: np.random.Generator
) -> Iterator[Example]:
    """Constellations of labelled drawings, at the size of the published stimuli."""
    for _ in range(count):
        label, lines = drawings[int(random.integers(len(drawings)))]
        outline = examples.drawn_outline(lines, examples.PUBLISHED_SIDE, random, random.normal(0, 8))
        yield Example(examples.among_noise(outline, int(random.choice(LEVELS)), random), (label,))


def foreign_examples(
    silhouettes: Sequence[Lines], count: int, side: int, random: np.random.Generator
) -> Iterator[Example]:
    """Constellations of objects that are of none of the model's classes."""
    for _ in range(count):
        loops = silhouettes[int(random.integers(len(silhouettes)))]
        if side == CANVAS and random.random() < 0.5:
            outline = examples.image_outline(examples.silhouette_image(loops, random))
        else:
            outline = examples.drawn_outline(loops, side, random)
        yield Example(examples.among_noise(outline, int(random.choice(LEVELS)), random), ())


def empty_examples(count: int, random: np.random.Generator) -> Iterator[Example]:
    """Dots that show nothing."""
    for _ in range(count):
        yield Example(examples.any_dots_without_object(int(random.choice(LEVELS)), random), (), has_object=False)


def other_silhouettes(class_names: Sequence[str]) -> list[Lines]:
    """The shipped silhouettes that are neither garments nor named as one of these classes."""
    own_names = {name.casefold() for name in class_names}
    is_other = np.array([name not in own_names and not examples.is_garment(name) for name in shipped_names()])
    library = everyday_library()
    shapes = library.shapes(torch.from_numpy(np.flatnonzero(is_other[library.labels])))
    return [shapes.lines(row) for row in range(len(shapes.points))]


def varied_spec(
    spec: SearchSpec, example: Example, class_names: Sequence[str], has_plain: bool, random: np.random.Generator
) -> SearchSpec:
    """Mostly `spec` itself, and otherwise a weaker, a cued or a differently guided search with the same plug-ins.

    Args:
        spec: The settings that matter most.
        example: Its true class decides whether a cue is right or wrong.
        class_names: The model's.
        has_plain: Whether a short search of the paper's kind can be run in its place.
        random: The source of random numbers.
    """
    kind = random.random()
    if kind < 0.1:
        population = int(random.choice([2, 8, 20, 60]))
        warm_start = min(int(random.choice([0, 0, 200])), spec.warm_start)
        return spec.with_settings(population=population, generations=int(random.integers(4)), warm_start=warm_start)
    if kind < 0.19 and has_plain:
        population = int(random.choice([20, 50, 200]))
        return PRESETS["paper"].with_settings(population=population, generations=int(random.choice([0, 3, 10])))
    if 0.19 < kind < 0.3:
        cued = set(random.choice(len(class_names), random.integers(1, 3)).tolist())
        if random.random() < 0.5:
            cued |= set(example.labels)
        return spec.with_settings(classes=[class_names[label] for label in cued], generations=min(spec.generations, 3))
    if 0.3 < kind < 0.34:
        return spec.with_settings(tracer="off", generations=min(spec.generations, 5))
    if 0.34 < kind < 0.38:
        return replace(spec, generations=min(spec.generations, 3), settle="off")
    return spec
