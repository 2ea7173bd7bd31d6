"""Message passing between each dot and its nearest neighbours. It sees only offsets, and never a dot's place."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import nn

from gensearch_models.tracer.spacing import RIM

NEIGHBOURS = 10
FARTHEST = 4.0  # levels: a neighbour beyond this is put here, and so is one that is missing
# The exact length of a gap says much, so there is a feature that peaks at each of these pixels beyond the level's rim.
_BEYOND_RIM = (-1.2, -0.5, -0.1, 0.2, 0.5, 0.8, 1.1, 1.6, 2.4)
LEAST_EXPONENT = -40  # Below it, the features would be subnormal numbers, which are slow to multiply.
USUAL_LEVEL = 11
MESSAGE_DIVISOR = 3  # keeps the sum of a dot's messages near the size of one
FEATURES = 12 + len(_BEYOND_RIM)


class Graph(NamedTuple):
    """The network's input: each dot's nearest neighbours, and a description of the step to each."""

    features: torch.Tensor  # float32 (dots, NEIGHBOURS, FEATURES)
    neighbours: torch.Tensor  # int64 (dots, NEIGHBOURS), nearest first. A missing one is the dot itself

    @classmethod
    def of(cls, dots: np.ndarray, level: int, regularity: float) -> "Graph":
        """Make the graph of one constellation.

        Args:
            dots: (dots, 2) x and y.
            level: The spacing of the object's dots, in pixels.
            regularity: The log-likelihood ratio of that level's peak.
        """
        _, near = KDTree(dots).query(dots, range(2, NEIGHBOURS + 2))
        near = np.where(near < len(dots), near, np.arange(len(dots))[:, None])
        shared = context(np.array([level]), np.array([regularity]), np.array([len(dots)]), np.ptp(dots, axis=0)[None])
        return cls.between(torch.tensor(dots), torch.from_numpy(near), torch.from_numpy(shared).expand(len(dots), -1))

    @classmethod
    def between(cls, dots: torch.Tensor, near: torch.Tensor, contexts: torch.Tensor) -> "Graph":
        """Make a graph from neighbours that are known. Several constellations can share one.

        The shipped weights were trained on exactly these features, so none of the numbers here can change alone.

        Args:
            dots: (dots, 2) x and y.
            near: (dots, NEIGHBOURS), as `neighbours`.
            contexts: (dots, 4): for each dot, the `context` of its constellation.
        """
        # Measure the step from each dot to each of its neighbours.
        step_x, step_y = (dots[near] - dots[:, None]).float().unbind(2)
        level, *shared = contexts[:, :, None].unbind(1)
        lengths = (step_x * step_x + step_y * step_y).sqrt().clamp(min=1e-3)
        is_missing = near == torch.arange(len(near), device=near.device)[:, None]
        gaps = lengths.masked_fill(is_missing, torch.inf).minimum(FARTHEST * level)

        # Describe its direction, and its length in levels.
        x = step_x / lengths
        y = step_y / lengths
        reach = gaps / level
        beyond = gaps - (level + RIM)
        is_earlier = ((y < 0) | ((y == 0) & (x < 0))).float()  # in raster order
        columns = [x, y, x * reach, y * reach, x * x - y * y, 2 * x * y, reach - 1.5, is_earlier - 0.5]
        columns += [(beyond < 0).float(), *(value.expand_as(gaps) for value in shared)]

        # Describe its exact length by bumps, which are narrowest just beyond the rim.
        centres = torch.tensor(_BEYOND_RIM).to(near.device)
        widths = 0.1 + 0.15 * (centres - 0.3).abs()
        exponents = (beyond[..., None] - centres).square() / -widths
        bumps = 2 * exponents.clamp_(min=LEAST_EXPONENT).exp_()
        return cls(torch.cat([torch.stack(columns, 2), bumps], 2), near)


def context(levels: np.ndarray, regularities: np.ndarray, counts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """For each constellation: its level, and the three features that all its dots share.

    Args:
        levels: (n,): the spacing of each object's dots, in pixels.
        regularities: (n,): the log-likelihood ratio of that level's peak.
        counts: (n,): how many dots each has.
        spans: (n, 2): the width and the height of each.
    """
    densities = counts * levels**2 / np.prod(spans + levels[:, None], axis=1)
    columns = levels, np.log(densities), np.log(levels / USUAL_LEVEL), np.log1p(100 * regularities / counts) - 2
    return np.stack(columns, axis=1, dtype=np.float32)


class TracerNetwork(nn.Module):
    """A graph network. In each of its `rounds`, every dot updates its `width` numbers from its neighbours' ones."""

    def __init__(self, width: int = 48, rounds: int = 8) -> None:
        super().__init__()
        self.edges = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, 2 * width))
        self.pairs = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(rounds))
        self.updates = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(2 * width), nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
            )
            for _ in range(rounds)
        )
        self.dot_output = nn.Linear(width, 1)
        self.join_output = nn.Linear(width, 1)
        self.width = width

    def forward(self, graph: Graph) -> tuple[torch.Tensor, torch.Tensor]:
        """Judge every dot and every join.

        Returns:
            The (dots,) log-odds that a dot is the object's, and the (dots, NEIGHBOURS) log-odds that the outline
            joins it to each neighbour.
        """
        shifts, gates = (part.contiguous() for part in self.edges(graph.features).chunk(2, 2))
        states = shifts.new_zeros((len(shifts), self.width))
        senders = graph.neighbours.flatten()
        for pair, update in zip(self.pairs, self.updates, strict=True):
            own, sent = pair(states).chunk(2, 1)
            received = sent.contiguous().index_select(0, senders).view_as(gates)
            messages = torch.addcmul(shifts, received, gates).add_(own[:, None]).relu_()
            states = states + update(torch.cat([states, messages.sum(1) / MESSAGE_DIVISOR], 1))
        return self.dot_output(states)[:, 0], self.join_output(messages)[..., 0]
