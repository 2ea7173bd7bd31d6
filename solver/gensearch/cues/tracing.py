"""The tracer at work: on many constellations at once, and on a stimulus of any size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from gensearch.batching import batching_for
from gensearch.cues.survey import Survey
from gensearch_core.constellation import FineDots
from gensearch_core.interruptions import allow_interruption
from gensearch_models.tracer.network import Graph, context
from gensearch_models.tracer.spacing import LINK_WIDTH, RIM, place_of
from gensearch_models.tracer.tracing import Traced, shipped_tracer

ZOOMS = (1, 2, 3, 4)  # of the canvas. A file may be an enlargement of a stimulus of one of these sizes
RIVAL_LEVELS = 3  # so many levels are traced, at most
RIVAL_MARGIN = 4.0  # and only those whose peaks come this close to the best one
CHANCE_BY_LINKS = np.array([0.1, 0.45, 0.8], np.float32)  # without the tracer: of a dot with 0, 1 or more links
LONGEST_GAP = 1.8  # levels: without the tracer, likely dots that are this close may be joined even if not linked
CPU = torch.device("cpu")
LIKELY_DOT = 0.25  # a dot whose chance is above this can bear out an outline


class TracedDots(NamedTuple):
    """One constellation's trace, with where its dots are."""

    places: np.ndarray  # float (dots, 2), on the canvas
    found: Traced
    zoom: float = 1.0  # the pixels in which it was traced, for each of the canvas's
    scale: float = 1.0  # the file's pixels, for each of the canvas's

    @property
    def spacing(self) -> float:
        """The level, in canvas pixels."""
        return self.found.level / self.zoom


def likely_dots(dots: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The int32 (..., 2) `dots`, in which those that are unlikely to be the object's have become padding."""
    is_likely = chances > LIKELY_DOT
    return np.where(is_likely[..., None], dots, np.int32(-1))


def trace_dots(
    dots: np.ndarray, fine: FineDots | None, level: int = 0, device: torch.device = CPU, by_rule: bool = False
) -> TracedDots:
    """Trace one stimulus at its own resolution.

    Args:
        dots: In whole canvas pixels.
        fine: The same dots more exactly, if the file is finer than the canvas.
        level: In the file's pixels, or 0 to work it out.
        device: Where the network runs.
        by_rule: Whether to go by the dots' spacing alone, without the network.
    """
    if fine is None:
        fine = FineDots(dots.astype(float), 1.0)
    # Without a level, the stimulus is taken to have been made at the size at which its spacing has the sharpest peak.
    points_by_zoom = {fine.scale: fine.places * fine.scale}
    if not level:
        points_by_zoom |= {zoom: np.floor((fine.places + 0.5) * zoom) for zoom in ZOOMS if zoom < fine.scale}
    surveys = {zoom: Survey.of([points]) for zoom, points in points_by_zoom.items()}
    zoom = max(surveys, key=lambda each: surveys[each].peaks.scores.max())
    found = _traced_by_rule(surveys[zoom], level) if by_rule else traced(surveys[zoom], level, device)[0]
    return TracedDots(fine.places, found, zoom, fine.scale)


def traced(survey: Survey, level: int, device: torch.device) -> list[Traced]:
    """Trace each of a survey's constellations. Without a `level`, each takes the one that shows the most outline."""
    # A try is one constellation at one level. All tries lie one after another, as a survey's constellations do.
    owners, levels = _tries(survey, level)
    counts = survey.counts[owners]
    starts = counts.cumsum() - counts
    dots = (survey.starts[owners] - starts).repeat(counts) + np.arange(counts.sum())
    near = survey.near[dots]
    contexts = context(levels, survey.peaks.ratios[owners, place_of(levels)], counts, survey.spans[owners])
    inputs = (survey.points[dots], near + starts.repeat(counts)[:, None], contexts.repeat(counts, axis=0))
    chances, joins = _chances(counts, *(torch.from_numpy(each).to(device) for each in inputs))

    sure_dots = np.add.reduceat(chances * chances * chances, starts)
    clarities = sure_dots / (np.add.reduceat(chances, starts) + 1)
    ranked = np.lexsort([-sure_dots * np.sqrt(levels), owners])
    best = ranked[np.unique(owners, return_index=True)[1]]
    parts = map(slice, starts[best].tolist(), (starts + counts)[best].tolist())
    return [
        Traced(chosen, chances[part], near[part], joins[part], clarity)
        for chosen, part, clarity in zip(levels[best].tolist(), parts, clarities[best].tolist(), strict=True)
    ]


def _traced_by_rule(survey: Survey, level: int) -> Traced:
    """For one constellation. A dot is likelier the object's for each neighbour that lies just one level away."""
    level = level or int(survey.peaks.likeliest(1)[0, 0])
    gaps = np.linalg.norm(survey.points[survey.near] - survey.points[:, None], axis=2)
    is_apart = gaps >= level + RIM
    is_linked = is_apart & (gaps <= level + RIM + LINK_WIDTH)
    chances = CHANCE_BY_LINKS[is_linked.sum(axis=1).clip(max=len(CHANCE_BY_LINKS) - 1)]
    both = np.sqrt(chances[:, None] * chances[survey.near])
    joins = both * np.where(is_linked, 1, 0.4 * (is_apart & (gaps < LONGEST_GAP * level)))
    return Traced(level, chances, survey.near, joins.astype(np.float32), clarity=0.0)


def _tries(survey: Survey, level: int) -> tuple[np.ndarray, np.ndarray]:
    """For each try: its constellation, and its level."""
    if level:
        return np.arange(len(survey.counts)), np.full(len(survey.counts), level)
    levels = survey.peaks.likeliest(RIVAL_LEVELS)
    scores = np.take_along_axis(survey.peaks.scores, place_of(levels), 1)
    is_rival = scores >= scores[:, :1] - RIVAL_MARGIN
    return is_rival.nonzero()[0], levels[is_rival]


def _chances(
    counts: np.ndarray, points: torch.Tensor, near: torch.Tensor, contexts: torch.Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """Run the network. Products round by their size, so a block holds one constellation, or is padded to one size."""
    size = batching_for(points.device).traced_dots
    network = shipped_tracer(points.device)
    parts = []
    for start, end in _blocks(counts.tolist(), size):
        allow_interruption()
        padding = (0, 0, 0, max(size - (end - start), 0))
        graph = Graph.between(
            pad(points[start:end], padding),
            pad(near[start:end] - start, padding),
            pad(contexts[start:end], padding, value=1),
        )
        dot_odds, join_odds = network(graph)
        parts.append(torch.cat([dot_odds[:, None], join_odds], 1)[: end - start].sigmoid())
    chances = torch.cat(parts).cpu().numpy()
    return chances[:, 0].copy(), chances[:, 1:]


def _blocks(counts: list[int], size: int) -> Iterator[tuple[int, int]]:
    """Where each block's dots start and end. A block has whole tries: one, or as many as fit in `size`."""
    start = end = 0
    for count in counts:
        if start < end and end + count - start > size:
            yield start, end
            start = end
        end += count
    yield start, end
