"""Abutting gratings in the shapes of objects in a user's photographs."""

import numpy as np

from gensearch_core.solution import OPEN
from gensearch_study.experiments.coco import coco_objects
from gensearch_study.experiments.design import Display, Experiment, Source
from gensearch_study.experiments.gratings import grating, line_ends
from gensearch_study.experiments.regions import display_of, edge_dots


def photo_gratings(source: Source, period: int, arm: str) -> Display:
    """Lines fill the canvas, and those inside an object's mask are half a period out of step. In one control, each
    line's pieces slide along it, which keeps their lengths and loses the contour. The other is the photograph itself.
    Drawings are filled, and scored against the mask."""
    photograph = source.image[..., :3].copy()
    mask = source.image[..., 3] > 127
    if arm == "photograph":
        return display_of(photograph, edge_dots(photograph, source.basis.level), mask)

    random = source.random()
    phase = int(random.integers(period))
    shape = mask
    if arm == "scrambled":
        # Each band of half a period holds one line, and all its rows slide by the same distance.
        bands = (np.arange(len(mask)) + phase) // max(period // 2, 1)
        slides = random.integers(mask.shape[1], size=bands[-1] + 1)[bands]
        shape = np.stack([np.roll(row, slide) for row, slide in zip(mask, slides, strict=True)])
    picture = grating(shape * np.uint8(255), period, source.basis.line_width, phase=phase)
    return display_of(picture, line_ends(picture), mask)


PHOTO_GRATINGS = Experiment(
    photo_gratings,
    "Period (pixels)",
    (4, 8, 12),
    arms=("grating", "scrambled", "photograph"),
    limits=(4, 40),
    constants=(
        "The lines' width in pixels is {line_width}. GenSearch gets the lines' ends, or the photograph's edges as dots "
        "{level} pixels apart. The photograph is the same at every period."
    ),
    objects=coco_objects,
    model=OPEN,
)
