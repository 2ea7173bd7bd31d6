"""The warm start's search for poses. It moves the dots' weights into the bank's frame, and never the sketches.

Poses and sketches take turns. Rough poses, which the recogniser proposes or a grid supplies, meet some sketches. The
best sketches then meet finer poses, and the best of those meet many sketches.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from gensearch.batching import batching_for, take
from gensearch.dots.scene import Scene
from gensearch.fitness.likelihood import FULL, whole_chances
from gensearch.pose.genes import POSE_GENES, SPREADS, MovingPose
from gensearch.warm_start.bank import Bank
from gensearch.warm_start.sketches import COARSE, COARSE_CELLS, FINE, FINE_CELLS, UNITS, dot_worth, pixel_costs
from gensearch_core.constellation import CANVAS
from gensearch_core.interruptions import allow_interruption

WIDE_SHIFTS = range(-24, 25, 6)  # of the grid, from the usual place
NEAR_SHIFTS = range(-10, 11, 5)  # of the grid, from the middle of the traced dots
SCALES = (0.6, 0.72, 0.85, 1, 1.15)
TURNS = range(-30, 31, 15)
ALL_TURNS = range(-180, 180, 15)
HALF_STEP = np.divide((3, 3, 0.08, 7.5), SPREADS)  # of that grid, in genes

FEW_SKETCHES = 256
SOME_SKETCHES = 2_048
MANY_SKETCHES = 16_384
ROUGH_POSES = 48
NUDGED_POSES = 8
FINE_POSES = 20

OFF_CANVAS_COST = 0.06  # for each pixel of outline
ENOUGH_TRUST = 0.5
HOPELESS = 3  # of fitness: rough poses that fall so far short of the usual one are not refined
CENTRE = (CANVAS - 1) / 2


class PoseSearch:
    """Finds a pose for each of a bank's first MANY_SKETCHES, for every search of a scene.

    Args:
        bank: The outlines.
        scene: The dots.
        pose: Which poses are possible, and how plausible.
        sums: int64 (searches, sketches): each sketch's sum in the usual pose, with its class's bonus. `run` raises
            them, in place, to those of each sketch's best pose.
        bonuses: Those bonuses alone.

    Attributes:
        genes: After `run`: (searches, sketches + 1, 4), the last being the usual pose, for all further sketches.
        comparisons: After `run`: for each search, how many pairs of a pose and a sketch were compared.
    """

    def __init__(self, bank: Bank, scene: Scene, pose: MovingPose, sums: torch.Tensor, bonuses: torch.Tensor) -> None:
        self._bank = bank
        self._scene = scene
        self._pose = pose
        self._sums = sums
        self._bonuses = bonuses
        self._count = min(MANY_SKETCHES, len(bank))
        self.genes = torch.zeros((len(sums), self._count + 1, POSE_GENES), device=scene.device)
        self.comparisons = np.zeros(len(sums), int)

    def run(self, proposals: Sequence[np.ndarray | None]) -> None:
        """Search from each search's proposed (n, 4) pose genes. None asks for the grid, and no rows for no search."""
        at_once = batching_for(self._scene.device).posed_searches
        proposed = {row: genes for row, genes in enumerate(proposals) if genes is not None and len(genes)}
        for rows in _in_parts(np.array(list(proposed), int), at_once):
            middles = self._scene.on_device(np.array([proposed[row] for row in rows], np.float32))
            rough = (middles[:, :, None] + _star(self._scene.device)).flatten(1, 2)
            self._refine(rows, PoseWeights.of(self._scene.of_searches(rows), self._pose), rough)

        for rows, grid in self._grids(np.array([genes is None for genes in proposals])):
            weights = PoseWeights.of(self._scene.of_searches(rows), self._pose)
            totals = self._totals(rows, grid, self._bank.sums_of_first(weights(grid), FEW_SKETCHES))
            self._refine(rows, weights, _best(grid, totals, ROUGH_POSES))

    def _refine(self, rows: np.ndarray, weights: "PoseWeights", rough: torch.Tensor) -> None:
        allow_interruption()
        bank = self._bank
        totals = self._totals(rows, rough, bank.sums(weights(rough), SOME_SKETCHES))

        if self._pose.has_peak:  # a search goes on only if some pose comes near the usual one
            usual = self._sums[self._scene.on_device(rows), :SOME_SKETCHES]
            hopeful = (totals.amax((1, 2)) + UNITS * HOPELESS >= usual.amax(1)).nonzero()[:, 0]
            if not len(hopeful):
                return
            rows = rows[hopeful.cpu().numpy()]
            weights = weights.of_searches(hopeful)
            rough = rough[hopeful]
            totals = totals[hopeful]

        likely_sketches = totals.amax(1).argsort(dim=1, descending=True, stable=True)[:, :FEW_SKETCHES]
        nudged = (_best(rough, totals, NUDGED_POSES)[:, :, None] + _nudges(rough.device)).flatten(1, 2)
        totals = self._totals(rows, nudged, bank.sums_of(weights(nudged), likely_sketches), likely_sketches)

        fine = _best(nudged, totals, FINE_POSES)
        moved, choices = self._totals(rows, fine, bank.sums(weights(fine), self._count)).max(1)

        chosen = self._scene.on_device(rows)
        usual = self._sums[chosen, : self._count]
        self.genes[chosen, : self._count] = take(fine, choices) * (moved > usual)[..., None]
        self._sums[chosen, : self._count] = torch.maximum(moved, usual)

    def _totals(
        self, rows: np.ndarray, poses: torch.Tensor, sums: torch.Tensor, sketches: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Count (searches, poses, sketches) sums as compared, and add each pose's cost and each sketch's bonus."""
        self.comparisons[rows] += sums.shape[1] * sums.shape[2]
        bonuses = self._bonuses[self._scene.on_device(rows), : self._count]
        bonuses = bonuses[:, : sums.shape[2]] if sketches is None else bonuses.gather(1, sketches)
        return sums.add_((UNITS * self._pose.plausibility(poses)).long()[..., None]).add_(bonuses[:, None])

    def _grids(self, needs_grid: np.ndarray) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        """A few searches at a time, with the genes of their grids of poses.

        A grid brings the middle of the bank's outlines near that of the traced dots. Untraced, it goes everywhere.
        """
        scene = self._scene
        turns = ALL_TURNS if self._pose.has_any_turn else TURNS
        at_once = max(batching_for(scene.device).posed_searches * len(TURNS) // len(turns), 1)
        is_traced = (scene.column("trust") >= ENOUGH_TRUST) & (scene.spec.tracer == "on")

        for rows in _in_parts(np.flatnonzero(needs_grid & is_traced), at_once):
            shares = whole_chances(scene)[rows].astype(float)[..., None] ** 2
            middles = (scene.host_dots[rows] * shares).sum(1) / shares.sum(1).clip(1) - CENTRE
            grid = _grid(NEAR_SHIFTS, turns)
            # As a complex number, the bank's middle is scaled and turned by one product.
            bank_middles = complex(*(self._bank.middle - CENTRE)) * torch.polar(grid[:, 2], grid[:, 3].deg2rad())
            shifts = (torch.from_numpy(middles)[:, None] - torch.view_as_real(bank_middles)).round()
            yield rows, self._pose.genes_for(grid.to(scene.device) + pad(shifts, (0, 2)).to(scene.device))

        for rows in _in_parts(np.flatnonzero(needs_grid & ~is_traced), max(at_once // 3, 1)):  # three times the poses
            yield rows, self._pose.genes_for(_grid(WIDE_SHIFTS, turns).to(scene.device)).repeat(len(rows), 1, 1)


class PoseWeights(NamedTuple):
    """Called with (searches, poses, 4) genes, it gives `sketch_weights` for an outline in each pose."""

    pose: MovingPose
    dots: torch.Tensor  # from the canvas's centre
    worth: torch.Tensor  # of each dot
    costs: torch.Tensor  # of each pixel of the canvas and of a margin around it, flat

    @classmethod
    def of(cls, scene: Scene, pose: MovingPose) -> "PoseWeights":
        """For a scene's dots."""
        bits = torch.arange(8, dtype=torch.uint8, device=scene.device)
        bare = (scene.on_device(scene.bare.view(np.uint8))[..., None] >> bits & 1).flatten(2).float()
        side = COARSE - 1
        bare_around = pad(bare, (side // 2,) * 4, "reflect").unfold(1, side, 1).sum(3).unfold(2, side, 1).sum(3)
        for_bare, for_any = (scene.on_device(each).float()[:, None, None] for each in pixel_costs(scene))
        area = torch.full_like(for_bare, side**2)  # a GPU divides by a plain number with other rounding
        costs = pad(bare_around.mul_(for_bare / area).add_(for_any), (1,) * 4, value=OFF_CANVAS_COST).mul_(-UNITS)
        worth = scene.on_device(dot_worth(scene) * UNITS / FULL).float()
        return cls(pose, scene.dots - CENTRE, worth, costs.flatten(1))

    def of_searches(self, rows: torch.Tensor) -> "PoseWeights":
        """For only these searches."""
        return PoseWeights(self.pose, self.dots[rows], self.worth[rows], self.costs[rows])

    def __call__(self, genes: torch.Tensor) -> torch.Tensor:
        x, y, scale, turn = self.pose.poses(genes)[..., None].unbind(2)
        cosine = turn.double().deg2rad().cos().float()
        sine = turn.double().deg2rad().sin().float()
        right = self.dots[:, None, :, 0] - x
        down = self.dots[:, None, :, 1] - y
        weights = genes.new_zeros((*genes.shape[:2], FINE_CELLS**2 + COARSE_CELLS**2))
        self._add_gains(weights, (cosine * right + sine * down) / scale, (cosine * down - sine * right) / scale)
        weights[..., FINE_CELLS**2 :] = self._losses(x, y, scale * cosine, scale * sine).mul_(scale).round_()
        return weights

    def _add_gains(self, weights: torch.Tensor, right: torch.Tensor, down: torch.Tensor) -> None:
        """Share each dot, at its place in the bank's frame, among the four fine cells around it."""
        u = (right + (CENTRE - FINE // 2)) / FINE
        v = (down + (CENTRE - FINE // 2)) / FINE
        worth = self.worth[:, None] * ((torch.minimum(u, v) >= 0) & (torch.maximum(u, v) < FINE_CELLS - 1))
        column = u.floor().clamp_(0, FINE_CELLS - 2)
        row = v.floor().clamp_(0, FINE_CELLS - 2)
        cells = (row * FINE_CELLS + column).long()
        for step_y, share_y in enumerate((row + 1 - v, v - row)):
            for step_x, share_x in enumerate((column + 1 - u, u - column)):
                weights.scatter_add_(2, cells + (step_y * FINE_CELLS + step_x), (worth * share_x * share_y).round_())

    def _losses(self, x: torch.Tensor, y: torch.Tensor, cosine: torch.Tensor, sine: torch.Tensor) -> torch.Tensor:
        """The cost at the place where the middle of each coarse cell comes to lie. The cosine and sine are scaled."""
        middles = torch.arange(COARSE_CELLS, device=x.device) * COARSE + ((COARSE - 1) / 2 - CENTRE)
        start = CENTRE + 1.5  # past the margin, and rounding to the nearest pixel
        columns = (cosine * middles + x + start)[..., None, :] - (sine * middles)[..., None]
        rows = (sine * middles + y + start)[..., None, :] + (cosine * middles)[..., None]
        pixels = rows.clamp_(0, CANVAS + 1).int().mul_(CANVAS + 2).add_(columns.clamp_(0, CANVAS + 1).int())
        return self.costs.gather(1, pixels.flatten(1).long()).view(*x.shape[:2], -1)


def _best(poses: torch.Tensor, totals: torch.Tensor, count: int) -> torch.Tensor:
    """The `count` poses whose best three sketches add up to the most."""
    scores = totals.topk(min(3, totals.shape[2])).values.sum(2)
    return take(poses, scores.argsort(dim=1, descending=True, stable=True)[:, :count])


def _in_parts(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@cache
def _grid(shifts: range, turns: range) -> torch.Tensor:
    return torch.tensor(list(itertools.product(shifts, shifts, SCALES, turns)))


@cache
def _star(device: torch.device) -> torch.Tensor:
    """No step, and a step each way in each gene."""
    steps = np.vstack([np.zeros(POSE_GENES), np.eye(POSE_GENES), -np.eye(POSE_GENES)])
    return torch.tensor(steps * HALF_STEP * 4 / 3, dtype=torch.float32).to(device)


@cache
def _nudges(device: torch.device) -> torch.Tensor:
    """Every combination of a small step back, none and one forward, in each gene."""
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=POSE_GENES)))
    return torch.tensor(steps * HALF_STEP * 2 / 3, dtype=torch.float32).to(device)
