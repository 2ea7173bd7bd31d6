"""What speaks for and against an answer, as a row of numbers for each search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from gensearch.cues.recognising import Recognition
from gensearch.cues.tracing import TracedDots, likely_dots
from gensearch.dots.scene import Scene, far_pixels
from gensearch.kernels.outlines.choosing import kernels_for
from gensearch.kernels.outlines.measurement import Targets
from gensearch_core.outline import COVER_RADIUS
from gensearch_core.spec import SearchSpec

LEAST_CHANCE = 3e-4  # a network or a vote that is surer than this is no more to be believed for it
SUPPORT_REACH = 0.75  # of the level: an outline is borne out where a likely dot lies this near
FIT_SCALE = 5.0  # brings the two shares to the size of the logarithms, since all weights are shrunk alike
# From these on, a search has looked at enough candidates for its vote to mean much.
FULL_WARM_START = 2_000
FULL_POPULATION = 100


class Fit(NamedTuple):
    """How well each search's outline and its traced dots agree. Each is a share, from 0 to 1."""

    covered: np.ndarray  # of the traced dots, by the outline
    supported: np.ndarray  # of the outline, by the traced dots


def measure_fit(scene: Scene, traces: Sequence[TracedDots], planes: torch.Tensor) -> Fit:
    """From the (searches, 1, 160, 5) bit planes of the answers' outlines."""
    chances = scene.padded([each.found.chances for each in traces], np.float32(0))
    reaches = SUPPORT_REACH * np.array([each.spacing for each in traces]) + 1
    far = far_pixels(likely_dots(scene.host_dots, chances), np.ceil(reaches**2).astype(np.int64) - 1)
    measured = kernels_for(scene.device).measure(planes, Targets(scene.dots, scene.on_device(far), None))

    is_covered = measured.distances.cpu().numpy()[:, 0] < COVER_RADIUS**2
    weights = chances.astype(float) ** 2
    # A running sum adds the padding's zeros last, so that a search's width changes no rounding.
    covered = (weights * is_covered).cumsum(1)[:, -1] / (weights.cumsum(1)[:, -1] + 1e-9)
    lengths, unsupported = measured.lengths.cpu().numpy()[:, 0].T
    return Fit(covered, (lengths - unsupported) / lengths.clip(1))


def indicators(
    labels: np.ndarray,
    shares: np.ndarray,
    opinions: np.ndarray | None,
    recognitions: Sequence[Recognition],
    fit: Fit,
    spec: SearchSpec,
) -> np.ndarray:
    """Gather the measures.

    Args:
        labels: (searches,): the answers.
        shares: (searches, classes): of the vote.
        opinions: (searches, classes): a network's chance of each class if there is an object, or None without one.
            It knows of no cue that the user gave, which is how a wrong cue is caught.
        recognitions: What the recogniser makes of each trace.
        fit: Of the answers' outlines.
        spec: The settings, which say how much the vote means.

    Returns:
        (searches, INDICATORS). The first four are the networks' own log-probabilities of the belief's four outcomes.
    """
    rows = np.arange(len(labels))
    nothing = np.array([each.nothing for each in recognitions])
    # A small or turned object is more easily taken for another, such as a 6 for a 9.
    moved = np.array([each.moved for each in recognitions])
    if opinions is None:
        right = other_class = other_object = np.full(len(labels), 1 / 3)
    else:
        right = opinions[rows, labels]
        other_class = opinions.sum(axis=1) - right
        other_object = 1 - opinions.sum(axis=1)
    outcomes = [right * (1 - nothing), other_class * (1 - nothing), other_object * (1 - nothing), nothing]

    own_share = shares[rows, labels]
    vote_odds = _log(own_share) - _log(1 - own_share)
    is_cued = bool(spec.classes or spec.start)  # then the vote is partly the user's own
    is_full = not is_cued and _is_thorough(spec)
    is_weak = not is_cued and not is_full

    columns = [
        *map(_log, outcomes),
        FIT_SCALE * (fit.covered - 0.7),
        FIT_SCALE * (fit.supported - 0.8),
        is_full * vote_odds,
        is_weak * vote_odds / 2,
        *(np.full(len(labels), float(flag)) for flag in (is_full, is_weak, is_cued)),
        moved,
        moved * (_log(right) - _log(other_class)) / 2,
    ]
    return np.stack(columns, axis=1)


def _is_thorough(spec: SearchSpec) -> bool:
    has_usual_parts = spec.generator == "conditional" and spec.fitness not in ("chain", "count")
    is_large = spec.warm_start >= FULL_WARM_START and spec.population >= FULL_POPULATION and spec.voters > 1
    return has_usual_parts and is_large and spec.method != "gradient"


def _log(chances: np.ndarray) -> np.ndarray:
    return np.log(chances.clip(0) + LEAST_CHANCE)
