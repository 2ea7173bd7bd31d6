"""Which of a library's shapes are like a trace, mirrored or not and in which turn."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from gensearch.cues.joining import main_lines
from gensearch.cues.tracing import TracedDots
from gensearch_core.interruptions import allow_interruption
from gensearch_models.drawings.library import ShapeLibrary
from gensearch_models.drawings.shapes import Shapes

# In radians, for each value of the setting `pose`.
TURNS = {"fixed": (0.0,), "any": tuple(np.arange(-8, 8) * np.pi / 8)}
USUAL_TURNS = (0.0, -0.4, 0.4, -0.8, 0.8)
TURN_COST = 0.05  # of likeness, for each squared radian, unless any turn is allowed
SHAPES_AT_ONCE = 512


class Matches(NamedTuple):
    """Each tensor has a row for each shape that was compared, and a column for each way in which it may lie."""

    likeness: torch.Tensor  # at most 1
    mirrors: torch.Tensor  # -1 where the shape is mirrored, and otherwise 1
    turns: torch.Tensor  # degrees clockwise
    sizes: torch.Tensor  # (shapes, ways, 2): what the shape's x and y must be multiplied by
    middle: torch.Tensor  # (2,): of the trace, on the canvas


def ways_to_lie(pose: str) -> int:
    """How many times each shape is compared."""
    return 2 * len(TURNS.get(pose, USUAL_TURNS))


def match_shapes(traced: TracedDots, library: ShapeLibrary, rows: torch.Tensor, pose: str) -> Matches:
    """Compare a trace with some rows of a library, by where their lines run which way.

    The trace is mirrored and turned back in place of the shapes, since there is only one of it.
    """
    seen = Shapes.of([main_lines(traced) or [traced.places]])
    mirrors, turns = torch.cartesian_prod(
        torch.tensor([1.0, -1.0]), torch.tensor(TURNS.get(pose, USUAL_TURNS)).float()
    ).T
    x, y = seen.points[0].T
    cosines = turns.cos()[:, None]
    sines = turns.sin()[:, None]
    points = torch.stack([(cosines * x + sines * y) * mirrors[:, None], cosines * y - sines * x], 2)
    variants = Shapes(points, seen.continues.expand(len(points), -1))
    seen_features = normalize(variants.features())
    _, seen_sizes = variants.frames()

    likeness = []
    sizes = []
    for part in rows.split(SHAPES_AT_ONCE):
        allow_interruption()
        shapes = library.shapes(part)
        likeness.append(normalize(shapes.features()) @ seen_features.T)
        sizes.append(seen_sizes[:, 0] / shapes.frames()[1])
    costs = 0 if pose == "any" else TURN_COST * turns.square()
    return Matches(
        likeness=torch.cat(likeness) - costs,
        mirrors=mirrors.expand(len(rows), -1),
        turns=turns.rad2deg().expand(len(rows), -1),
        sizes=torch.cat(sizes),
        middle=seen.points[0].mean(0),
    )
