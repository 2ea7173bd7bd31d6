"""All that a search is told, and the cues that follow from it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from gensearch.cues.recognising import Recognition, recognise
from gensearch.cues.survey import Survey
from gensearch.cues.tracing import TracedDots, trace_dots, traced
from gensearch.dots.layout import Layout, layouts_of
from gensearch_core.constellation import FineDots
from gensearch_core.spec import SearchSpec


class Cues(NamedTuple):
    """The belief reads the trace and the recognition of every search. Settings say whether they also guide it."""

    layout: Layout  # of the dots in whole canvas pixels
    traced: TracedDots  # at the stimulus's own resolution
    recognition: Recognition


class Search:
    """One constellation's dots. They are sorted into raster order, so the order that they came in does not matter.

    Args:
        key: What its events are marked with.
        dots: (dots, 2), in whole canvas pixels.
        seed: With the dots, the source of all its random numbers.
        fine: The same dots more exactly, if the stimulus is finer than the canvas.
    """

    cues: Cues  # once `find_cues` has seen it

    def __init__(self, key: Hashable, dots: np.ndarray, seed: int, fine: FineDots | None = None) -> None:
        self.key = key
        self.dots = dots
        self.seed = seed
        order = np.lexsort([*(fine.places.T if fine else ()), *dots.T])
        self.sorted_dots = dots[order].astype(np.int32)
        self.sorted_fine = fine._replace(places=fine.places[order]) if fine else None
        self.sorted_indices = order.argsort()  # where each of the caller's dots is among the sorted ones
        # A search that has to start again repeats these generations exactly, and they are then left out.
        self.generations_reported = 0


def find_cues(searches: Sequence[Search], spec: SearchSpec, device: torch.device) -> None:
    """Give `cues` to those searches that have none yet, all in one batch."""
    searches = [search for search in searches if not hasattr(search, "cues")]
    if not searches:
        return
    dot_lists = [search.sorted_dots for search in searches]
    survey = Survey.of(dot_lists)
    canvas_traces = traced(survey, spec.level, device)
    layouts = layouts_of(dot_lists, survey, canvas_traces if spec.tracer == "on" else [], spec)

    traces = []
    for search, found in zip(searches, canvas_traces, strict=True):
        if search.sorted_fine:
            traces.append(trace_dots(search.sorted_dots, search.sorted_fine, device=device))
        else:
            traces.append(TracedDots(search.sorted_dots, found))
    for search, cues in zip(searches, map(Cues, layouts, traces, recognise(traces, device)), strict=True):
        search.cues = cues


def own_trace(search: Search, spec: SearchSpec, device: torch.device) -> TracedDots:
    """The trace at the stimulus's own resolution that the settings `level` and `tracer` ask for."""
    if spec.tracer == "on" and not spec.level:
        return search.cues.traced
    return trace_dots(search.sorted_dots, search.sorted_fine, spec.level, device, by_rule=spec.tracer == "off")
