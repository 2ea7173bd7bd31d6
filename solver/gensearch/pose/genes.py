"""A pose as four genes that are standard normal, like any others: x, y, the logarithm of the scale, and the turn.

They follow the prior's own genes in a latent.
"""

from dataclasses import dataclass
from functools import cache

import torch

from gensearch.randomness import Draws
from gensearch_core.pose import LARGEST_SCALE

POSE_GENES = 4
SPREADS = (14.0, 14.0, 0.25, 23.0)  # one standard deviation: in pixels, pixels, natural logarithms and degrees
STEPS = (8.0, 8.0, 256.0, 4.0)  # in each unit. A pose is rounded to these, so that it is exact in float32
LARGEST_SHIFT = 80.0
SMALLEST_SCALE = 0.4
LARGEST_TURN = 75.0  # well short of upside down, which is what keeps a 6 from being a 9
MOVED_COST = 4.0  # of fitness: with a peak, what any pose but the usual one must make up
LARGEST_PLACE_COST = 6.0  # of fitness: what the cost of a shift and a scale levels off at, so that a corner is in reach
USUAL_SHARE = 0.7  # of random latents, if the usual pose has a peak
MOVING_RATE = 0.3  # of the usual drift, for every gene of a child that moves


class FixedPose:
    """Every candidate lies as its prior draws it, and has no genes for a pose. `MovingPose` overrides each method."""

    genes = 0

    def poses(self, latents: torch.Tensor) -> torch.Tensor | None:
        """float32 (..., 4): x, y, scale, and turn in degrees. None if the pose is fixed."""
        return None

    def join_genes(self, shape_genes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
        """Build whole latents from the prior's (..., genes) and from (..., 4) poses."""
        return shape_genes

    def fit_random(self, latents: torch.Tensor, draws: Draws) -> None:
        """Change the pose genes of standard normal latents, in place, to follow the prior over poses."""

    def mutated(self, children: torch.Tensor, mutants: torch.Tensor) -> torch.Tensor:
        """The mutants, less any change of pose that is not allowed."""
        return mutants

    def plausibility(self, latents: torch.Tensor) -> torch.Tensor | None:
        """What a candidate's pose adds to its fitness, whatever the dots."""
        return None

    def drift_rates(self, rate: float, genes: int) -> torch.Tensor:
        """(kinds, genes), on the host: how far each gene of a whole latent drifts in each kind of child."""
        return torch.full((1, genes), rate, dtype=torch.float64)

    def drift_kinds(self, parents: torch.Tensor, count: int) -> torch.Tensor:
        """int64 (searches, count): the kinds of `count` children, who take their parents in turn."""
        return torch.zeros((len(parents), count), dtype=torch.int64, device=parents.device)


@dataclass(frozen=True)
class MovingPose(FixedPose):
    """The last four genes move the outline.

    Attributes:
        has_peak: Whether the usual pose is likelier than any near it. Children who are born in it then stay there.
        has_any_turn: Whether every turn is possible, and all are equally likely.
    """

    has_peak: bool = False
    has_any_turn: bool = False
    genes = POSE_GENES

    def poses(self, latents: torch.Tensor) -> torch.Tensor:
        spreads, least, most, steps = _limits(self.has_any_turn, latents.device)
        values = latents[..., -POSE_GENES:].double().nan_to_num() * spreads
        values[..., 2].exp_()
        if self.has_any_turn:
            values[..., 3].add_(180).remainder_(360).sub_(180)
        rounded = values.clamp_(least, most).mul_(steps).round_().div_(steps)
        return (rounded + 0.0).float()  # the sum turns a negative zero into a plain one

    def genes_for(self, poses: torch.Tensor) -> torch.Tensor:
        """The reverse of `poses`."""
        spreads, least, most, _ = _limits(self.has_any_turn, poses.device)
        values = poses.double().clamp(least, most)
        values[..., 2].log_()
        return values.div_(spreads).float()

    def join_genes(self, shape_genes: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
        return torch.cat([shape_genes, self.genes_for(poses)], -1)

    def fit_random(self, latents: torch.Tensor, draws: Draws) -> None:
        count = latents.shape[1]
        if self.has_any_turn:
            latents[..., -1] = (draws.uniform(count) - 0.5) * (360 / SPREADS[3])
        if self.has_peak:
            latents[:, : round(USUAL_SHARE * count), -POSE_GENES:] = 0

    def mutated(self, children: torch.Tensor, mutants: torch.Tensor) -> torch.Tensor:
        if self.has_peak:
            mutants[..., -POSE_GENES:] *= _is_moved(children)[..., None]
        return mutants

    def plausibility(self, latents: torch.Tensor) -> torch.Tensor:
        x, y, scale, turn = latents[..., -POSE_GENES:].square().unbind(-1)
        place = x + y + scale  # added in one order, whatever the batch
        cost = LARGEST_PLACE_COST * place / (place + 2 * LARGEST_PLACE_COST)
        if not self.has_any_turn:
            cost = cost + turn / 2
        if self.has_peak:
            cost = cost + MOVED_COST * _is_moved(latents)
        return -cost

    def drift_rates(self, rate: float, genes: int) -> torch.Tensor:
        staying = torch.full((genes,), rate)
        moving = staying * MOVING_RATE
        staying[-POSE_GENES:] = 0
        return torch.stack([staying, moving])

    def drift_kinds(self, parents: torch.Tensor, count: int) -> torch.Tensor:
        """A new shape and a new pose seldom both fit, so a parent's children take turns at each."""
        parent_count = parents.shape[1]
        numbers = torch.arange(count, device=parents.device)
        moves = (numbers // parent_count % 2 == 1).expand(len(parents), count)
        if self.has_peak:
            moves = moves & _is_moved(parents)[:, numbers % parent_count]
        return moves.long()


def pose_genes_for(setting: str) -> FixedPose:
    """What a value of the setting `pose` stands for."""
    if setting == "fixed":
        return FixedPose()
    return MovingPose(has_peak=setting == "auto", has_any_turn=setting == "any")


def _is_moved(latents: torch.Tensor) -> torch.Tensor:
    return (latents[..., -POSE_GENES:] != 0).any(-1)


@cache
def _limits(has_any_turn: bool, device: torch.device) -> torch.Tensor:
    turn = 180.0 if has_any_turn else LARGEST_TURN
    least = (-LARGEST_SHIFT, -LARGEST_SHIFT, SMALLEST_SCALE, -turn)
    most = (LARGEST_SHIFT, LARGEST_SHIFT, LARGEST_SCALE, turn)
    return torch.tensor([SPREADS, least, most, STEPS], dtype=torch.float64).to(device)
