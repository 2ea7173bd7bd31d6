"""What the dots alone say about how a constellation was made: its level, its noise, and which dots stand out."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from gensearch.cues.survey import Survey
from gensearch.cues.tracing import TracedDots
from gensearch_core.constellation import CANVAS
from gensearch_core.spec import SearchSpec
from gensearch_models.tracer.spacing import place_of
from gensearch_models.tracer.tracing import Traced

USUAL_OBJECT_SHARE = 0.4  # of the dots
LEAST_NOISE = 0.0005  # with none at all, a single missed dot would rule a candidate out
CLEAR_PEAK = 4.0  # a log-likelihood ratio that random dots seldom reach
CLARITIES = (0.15, 0.45)  # of a trace: where trust in it starts, and where it is complete


class Layout(NamedTuple):
    """What is estimated of one constellation before its search.

    Attributes:
        dots: (dots, 2) in whole canvas pixels, in raster order.
        level: The spacing of the object's dots, in the pixels in which they were traced.
        noise: The number of noise dots for each canvas pixel.
        regularity: The log-likelihood ratio of the peak of distances at `level`, against pairs spread evenly.
        trust: In that spacing, from 0 to 1. Dots that were placed by hand or shaken earn little.
        trace: What the tracer found, or None if it is off.
        fine: For a search at the stimulus's own resolution: the dots' exact places, and that resolution.
    """

    dots: np.ndarray
    level: int
    noise: float
    regularity: float
    trust: float
    trace: Traced | None = None
    fine: TracedDots | None = None

    @property
    def chances(self) -> np.ndarray | None:
        """For each dot, the chance that it is the object's. None if the tracer is off."""
        return self.trace.chances if self.trace else None

    @property
    def zoom(self) -> float:
        """The pixels that `level` is in, for each canvas pixel."""
        return self.fine.zoom if self.fine else 1.0

    def level_and_noise(self) -> tuple[int, float]:
        """As a result gives them: in the file's pixels, if the search was at the file's resolution."""
        if self.fine is None:
            return self.level, self.noise
        return round(self.fine.spacing * self.fine.scale), min(self.noise / self.fine.scale**2, 1.0)


def layouts_of(
    dot_lists: Sequence[np.ndarray], survey: Survey, traces: Sequence[Traced], spec: SearchSpec
) -> list[Layout]:
    """One for each constellation of a survey. There are no `traces` if the tracer is off."""
    count = len(dot_lists)
    peaks = survey.peaks
    if traces:
        levels = np.array([trace.level for trace in traces])
    else:
        levels = np.full(count, spec.level) if spec.level else peaks.likeliest(1)[:, 0]
    at_level = (np.arange(count), place_of(levels))
    regularities = peaks.ratios[at_level]

    if traces:
        trusts = np.interp([trace.clarity for trace in traces], CLARITIES, (0, 1))
        object_dots = np.add.reduceat(np.concatenate([trace.chances for trace in traces]), survey.starts)
    else:
        trusts = np.minimum(regularities / CLEAR_PEAK, 1)
        object_dots = peaks.surplus[at_level]
    object_dots = trusts * object_dots + (1 - trusts) * USUAL_OBJECT_SHARE * survey.counts
    noises = np.maximum((survey.counts - object_dots) / CANVAS**2, LEAST_NOISE)
    if spec.noise:
        noises = np.full(count, spec.noise)

    columns = (levels.tolist(), noises.tolist(), regularities.tolist(), trusts.tolist())
    return list(map(Layout, dot_lists, *columns, traces or repeat(None)))


def fine_layout(dots: np.ndarray, traced: TracedDots, spec: SearchSpec) -> Layout:
    """At the stimulus's own resolution, in whose pixels the settings `level` and `noise` then are."""
    survey = Survey.of([traced.places * traced.zoom])
    (layout,) = layouts_of([dots], survey, [traced.found] if spec.tracer == "on" else [], spec)
    noise = spec.noise * traced.scale**2 or layout.noise
    return layout._replace(level=traced.found.level, noise=noise, fine=traced)
