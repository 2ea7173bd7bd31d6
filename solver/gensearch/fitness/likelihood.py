"""How much likelier the dots are with this outline than as noise alone. docs/method.md gives the formula.

Everything that is summed is a whole number, in a type that holds the total, so the sums are exact in any order, batch
or device.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import entr

from gensearch.dots.scene import Scene, squared_gaps
from gensearch.fitness.fitness import BatchedFitness
from gensearch.kernels.outlines.geometry import FAR
from gensearch.kernels.outlines.measurement import Measurement
from gensearch_core.constellation import CANVAS

FULL = 64  # the whole number that stands for 1
HIT_SIGMA = 1.8  # pixels: how far from an outline its dots lie
NEAR_SIGMA = 3.0  # pixels: how far the other terms reach
SQUARES = np.arange(FAR + 1)
LARGEST_TERM = 745 * FULL  # that one dot adds to a sum: a hit, with the least noise that a float can hold


class Weights(NamedTuple):
    hits: float  # for the log-likelihood ratio of the dots' distances
    links: float  # for each near dot that is linked to an earlier near one
    clashes: float  # against each pair of near dots that thinning would not both have kept
    length: float  # against each dot that the outline should have
    bare: float  # against each pixel of outline that is far from every dot
    chances: float = 0.0  # for the tracer's chance of each near dot


REGULAR = Weights(hits=0.35, links=1.6, clashes=0.45, length=0.15, bare=0.085)
TRACED = Weights(hits=0.1, links=0.45, clashes=0.3, length=0.1, bare=0.08, chances=1.1)
IRREGULAR = Weights(hits=1.0, links=0.0, clashes=0.0, length=0.5, bare=0.06)


def weights_for(scene: Scene) -> Weights:
    """Each is an array, with a number for each search."""
    trusts = scene.column("trust")
    trusted = TRACED if scene.spec.tracer == "on" else REGULAR
    return Weights(*(np.outer(trusted, trusts) + np.outer(IRREGULAR, 1 - trusts)))


def whole_chances(scene: Scene) -> np.ndarray:
    """From 0 to FULL, and all 0 without the tracer."""
    return np.rint(FULL * scene.chances)


def nearness(squares: np.ndarray) -> np.ndarray:
    """From FULL on the outline to 0 out of reach."""
    return np.rint(FULL * np.exp(-squares / (2 * NEAR_SIGMA**2)) * (squares < FAR))


def hit_ratios(scene: Scene) -> np.ndarray:
    """For each search and squared distance: log(1 + the density of the object's dots there, over that of noise)."""
    density = np.exp(-SQUARES / (2 * HIT_SIGMA**2)) / (HIT_SIGMA * np.sqrt(2 * np.pi)) * (SQUARES < FAR)
    densities = np.outer(scene.dots_per_pixel, density)
    noises = scene.column("noise")[:, None]
    with np.errstate(over="ignore", divide="ignore"):  # where the ratio overflows, the 1 adds nothing
        ratios = densities / noises
        return np.where(np.isinf(ratios), np.log(densities) - np.log(noises), np.log1p(ratios))


def pair_kinds(scene: Scene) -> tuple[torch.Tensor, torch.Tensor]:
    """bool (searches, dots, dots) each: which (earlier, later) pairs of dots are linked, and which clash."""
    squares = squared_gaps(scene.places)
    clashes = squares < scene.on_device(scene.radii)[:, None, None].square()
    is_within_link = squares <= scene.on_device(scene.link_radii)[:, None, None].square()
    return (is_within_link & ~clashes).triu(1), clashes.triu(1)


class LikelihoodTables(NamedTuple):
    by_distance: torch.Tensor  # (searches, 2, squared distances): a dot's hit ratio, and its nearness
    pairs: torch.Tensor  # (searches, 2, dots, dots): 1 where two are linked, and where they clash
    chances: torch.Tensor  # (searches, dots)
    weights: torch.Tensor  # (searches, terms)


class Likelihood(BatchedFitness):
    """The default fitness: a weighted sum of the terms that `Weights` lists."""

    def __init__(self, scene: Scene) -> None:
        hits = np.rint(FULL * hit_ratios(scene))
        by_distance = np.stack(np.broadcast_arrays(hits, nearness(SQUARES)), axis=1, dtype=np.float32)
        self.tables = LikelihoodTables(
            by_distance=scene.on_device(by_distance),
            pairs=torch.stack(pair_kinds(scene), 1).float(),
            chances=scene.on_device(whole_chances(scene)),
            weights=scene.on_device(_term_weights(scene)),
        )
        self._exact = torch.float32 if scene.width * LARGEST_TERM <= 2**24 else torch.float64

    def score(self, measured: Measurement, tables: LikelihoodTables) -> torch.Tensor:
        squares = measured.distances.flatten(1).long()
        hits, near = (table.gather(1, squares).view(measured.distances.shape) for table in tables.by_distance.unbind(1))
        # A near dot gains for earlier near dots that it is linked to, and loses for those that it clashes with.
        linked, clashing = tables.pairs.unbind(1)
        links = (near @ linked).clamp_(max=FULL).mul_(near)
        clashes = (near @ clashing).clamp_(max=2 * FULL).mul_(near)
        hits, links, clashes = (each.sum(2, dtype=self._exact).float() for each in (hits, links, clashes))
        chances = (near.to(self._exact) @ tables.chances[:, :, None].to(self._exact))[:, :, 0].float()
        length, bare_length = measured.lengths.unbind(2)
        terms = [hits, links, chances, clashes, length, bare_length]  # in the order of `_term_weights`
        weighted = (weight * term for weight, term in zip(tables.weights.split(1, 1), terms, strict=True))
        return sum(weighted, torch.zeros_like(terms[0]))


def _term_weights(scene: Scene) -> np.ndarray:
    """(searches, terms): what each whole-number term of `Likelihood.score` is multiplied by, gains before costs."""
    weights = weights_for(scene)
    gains = [weights.hits / FULL, weights.links / FULL**2, weights.chances / FULL**2]
    costs = [weights.clashes / FULL**2, weights.length * scene.dots_per_pixel, weights.bare]
    return np.stack([*gains, *np.negative(costs)], axis=1, dtype=np.float32)


def evidence(scene: Scene, squares: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of each search's outline among noise, against as many dots of noise alone.

    It has two parts that hardly depend on each other: where the dots are, and how they are spaced.
    """
    counts = scene.counts
    noises = scene.column("noise")
    hits = _totals(np.take_along_axis(hit_ratios(scene), squares, 1))
    places = hits + counts * np.log(noises / (counts / CANVAS**2))
    spacing = information(scene.chances, counts) if scene.spec.tracer == "on" else scene.column("regularity")
    return places - (scene.dots_per_pixel * lengths + noises * CANVAS**2) + counts + spacing


def information(chances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """In nats: how much less doubt the tracer leaves about the dots than if all had the same chance."""
    each = chances.astype(float)
    shared = _totals(each) / counts
    return counts * (entr(shared) + entr(1 - shared)) - _totals(entr(each) + entr(1 - each))


def _totals(values: np.ndarray) -> np.ndarray:
    """Of each row, from left to right, so that zeros at its end change no rounding."""
    return values.cumsum(1)[:, -1]
