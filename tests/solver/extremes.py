"""Requests at the edges of what is accepted, and what every answer to them must satisfy."""

import json
import math
import sys
from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import strategies as st

from gensearch import Constellation
from gensearch.fitness import FITNESSES
from gensearch.methods import METHODS
from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.results import describe
from gensearch_core.setting_values import LARGEST_GENE
from gensearch_core.spec import SETTINGS
from tests.solver.cases import constellations

# The time that a search takes grows with these, so they stay near the lower end of their range.
LEAST = (-80, -80, 0.4, -180)
MOST = (80, 80, 1.4, 180)
COSTLY = {"population": 9, "generations": 4, "warm_start": 2, "gradient_steps": 3}
WEIGHTS = (0, 5e-324, 1e-320, 1e-200, 1, 1e308, sys.float_info.max)
GENES = (0, 5e-324, 1, -1, LARGEST_GENE - 1, 1 - LARGEST_GENE)


def grid(side, step=1, start=0):
    return start + step * np.argwhere(np.ones((side, side)))


def fine(name, points, width, height):
    frame = Frame(width, height)
    return Constellation(name, frame.to_canvas(points).clip(0, CANVAS - 1), frame, points=points)


def degenerate():
    line = np.arange(0, CANVAS, 4)
    scattered = np.random.default_rng(0).random((40, 2))
    return [
        Constellation("one dot", [[80, 80]], true_dots=[]),
        Constellation("one corner", [[159, 0]], true_dots=[0]),
        Constellation("duplicates", [[70, 90]] * 30),
        Constellation("two heaps", [[70, 90], [82, 90]] * 15),
        Constellation("row", np.c_[line, 0 * line]),
        Constellation("diagonal", np.c_[line, line], true_dots=np.arange(len(line))),
        Constellation("corners", grid(2, CANVAS - 1)),
        Constellation("grid", grid(14, 12)),
        Constellation("patch", grid(9, 1, 60)),
        fine("fine dot", [[500, 500]], 1_000, 1_000),
        fine("fine heap", 4_000 + scattered, 8_000, 8_000),
        fine("fine strip", scattered * [63_999, 0], 64_000, 1),
        fine("coarse", scattered, 2, 2),
        *constellations(1),
    ]


def values_of(name, class_names, genes):
    """A new number or choice is covered as it is. Any other new setting fails here until it has values."""
    field = SETTINGS[name]
    if "choices" in field.metadata:
        return st.sampled_from(field.metadata["choices"])
    if "range" in field.metadata:
        least, most = field.metadata["range"]
        most = COSTLY.get(name, most)
        if field.type is int:
            return st.sampled_from([least, most, least + 1]) | st.integers(least, most)
        ends = [least, most, math.nextafter(least, most), math.nextafter(most, least), max(least, 1e-300)]
        return st.sampled_from(ends) | st.floats(least, most)
    spellings = st.sampled_from([*class_names, *map(str.upper, class_names)] or ["none"])
    patterns = st.lists(st.sampled_from(GENES), min_size=1, max_size=3)
    return {
        "method": st.sampled_from(list(METHODS)),
        "fitness": st.sampled_from(list(FITNESSES)),
        "classes": st.dictionaries(spellings, st.sampled_from(WEIGHTS), max_size=3),
        "start": st.builds(
            lambda rows, pose: [np.resize(row, genes + pose) for row in rows],
            st.lists(patterns, max_size=2),
            st.sampled_from([0, len(LEAST)]),
        ),
        "populations": st.lists(st.sampled_from([0, -1, 1]), max_size=2),
        "names": st.just(()),  # only `open` reads them, and its network is a download
    }[name]


def numbers_in(value):
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, tuple | list):
        for part in value:
            yield from numbers_in(part)
    elif isinstance(value, float | np.floating | np.ndarray):
        yield value


def assert_in_range(solution):
    spec = solution.spec
    answer = solution.answer
    history = solution.history
    assert all(np.isfinite(numbers).all() for numbers in numbers_in([answer, *history]))
    json.dumps(describe(solution), allow_nan=False)
    chances = np.array(answer.class_probabilities)
    assert (chances >= 0).all() and abs(chances.sum() - 1) < 1e-6 and chances[answer.label] == chances.max()
    belief = [answer.confidence, answer.something_else, answer.nothing]
    assert min(belief) >= 0 and sum(belief) <= 1 + 1e-9 and (answer.verdict == "found") == (answer.confidence > 0.5)
    assert solution.top[0] == (solution.label_name, answer.confidence)
    assert sum(chance for _, chance in solution.top) <= 1 + 1e-9
    assert 0 <= answer.noise <= 1 and answer.level >= 1
    assert 0 <= answer.converged_at < len(history) <= spec.generations + 1
    assert 0 <= (answer.decision_time or 0) <= len(history)
    if spec.classes:
        assert solution.label_name.casefold() in {name.casefold() for name, weight in spec.classes if weight}
    if answer.tracing:
        assert all(0 <= chance <= 1 for chance in answer.tracing.chances)
    for number, step in enumerate(history):
        assert step.number == number and step.evaluations > 0 and (np.diff(step.fitnesses) <= 0).all()
        assert (step.class_shares >= 0).all() and abs(step.class_shares.sum() - 1) < 1e-5
        assert ((step.labels >= 0) & (step.labels < len(chances))).all()
        assert step.poses is None or (abs(step.poses - step.poses.clip(LEAST, MOST)) < 0.01).all()
        assert all(iou is None or 0 <= iou <= 1 for iou in (vars(step.overlap).values() if step.overlap else ()))
