"""Any drawing as the same number of points in a standard frame, and a description of where its lines run which way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

POINTS = 128  # in every shape
CELLS = 9  # along a side of the grid
DIRECTIONS = 4
REACH = 1.9  # of the grid, in standard deviations
FEATURES = CELLS**2 * DIRECTIONS + 1
CELL_SHARPNESS = 1.6  # how quickly a cell's share of a line falls with the squared distance, in cells
LEAST_EXPONENT = -15  # Tinier floats than its exponential are slow to multiply.
PROPORTION_WEIGHT = 3  # of the last feature
TINY = 1e-3  # keeps lengths, sizes and weights above zero


class Shapes(NamedTuple):
    """Several drawings, each resampled to the same number of points."""

    points: torch.Tensor  # float32 (n, POINTS, 2), evenly spaced along the strokes
    continues: torch.Tensor  # bool (n, POINTS - 1): whether the pen stays down to the next point

    @classmethod
    def of(cls, drawings: Sequence[Sequence[np.ndarray]]) -> "Shapes":
        """Resample drawings, each of which is a list of (points, 2) strokes."""
        points, continues = zip(*map(_resampled, drawings), strict=True)
        return cls(torch.tensor(np.array(points), dtype=torch.float32), torch.tensor(np.array(continues)))

    def taking(self, rows: torch.Tensor) -> "Shapes":
        """Select the shapes in `rows`."""
        return Shapes(self.points[rows], self.continues[rows])

    def lines(self, row: int) -> list[np.ndarray]:
        """One shape as polylines."""
        lifts = np.flatnonzero(~self.continues[row].numpy()) + 1
        return [line for line in np.split(self.points[row].numpy(), lifts) if len(line) > 1]

    def frames(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Each one's middle, and a size for each axis that keeps half of its proportions."""
        spreads = self.points.std(1, keepdim=True)
        whole = spreads.square().mean(2, keepdim=True).sqrt() + TINY
        return self.points.mean(1, keepdim=True), ((spreads + whole / 20) * whole).sqrt()

    def features(self) -> torch.Tensor:
        """(n, FEATURES): the length of line in each direction and each cell of a grid, and the shape's proportions."""
        middles, sizes = self.frames()
        points = (self.points - middles) / sizes
        steps = points.diff(dim=1)
        places = (points[:, 1:] + points[:, :-1]) / 2

        # Share each step's length among the directions that are near its own.
        turns = torch.atan2(steps[..., 1:], steps[..., :1]) - torch.arange(DIRECTIONS) * torch.pi / DIRECTIONS
        drawn_lengths = steps.norm(dim=2) * self.continues
        lengths = turns.cos().square().clamp(min=TINY).pow(3) * drawn_lengths[..., None]

        # Share it among the cells that are near its middle.
        offsets = (places[..., None] - torch.linspace(-REACH, REACH, CELLS)) * (CELLS - 1) / (2 * REACH)
        across, down = (-CELL_SHARPNESS * offsets.square()).clamp(min=LEAST_EXPONENT).exp().unbind(2)
        grid = (across[..., None] * down[:, :, None]).flatten(2).transpose(1, 2) @ lengths

        proportions = (sizes[..., 0] / sizes[..., 1]).log() * PROPORTION_WEIGHT
        return torch.cat([grid.flatten(1).sqrt(), proportions], 1)


def shape_classifier(classes: int, width: int) -> nn.Sequential:
    """An untrained network from `Shapes.features` to the logits of the classes, with `width` hidden units."""
    return nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, classes))


def _resampled(strokes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One drawing's `points` and `continues`. A stroke of one point counts as a very short line."""
    # Break the strokes into straight segments.
    strokes = [each if len(each) > 1 else np.repeat(each, 2, axis=0) for each in strokes]
    starts = np.concatenate([each[:-1] for each in strokes])
    ends = np.concatenate([each[1:] for each in strokes])
    stroke_of_segment = np.repeat(np.arange(len(strokes)), [len(each) - 1 for each in strokes])
    lengths = np.linalg.norm(ends - starts, axis=1).astype(float) + TINY

    # Space the points evenly along them. The last stops just short of the end, so that it lies in a segment.
    places = np.linspace(0, lengths.sum() * (1 - 1e-9), POINTS)
    segments = np.searchsorted(lengths.cumsum(), places)
    shares_to_go = (lengths.cumsum()[segments] - places) / lengths[segments]
    points = ends[segments] - (ends - starts)[segments] * shares_to_go[:, None]
    return points, np.diff(stroke_of_segment[segments]) == 0
