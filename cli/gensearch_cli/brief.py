"""All that the commands print of a solution, which is far smaller than the solution."""

from typing import Any, NamedTuple

import numpy as np

from gensearch_core.results import describe
from gensearch_core.solution import Failure, Overlap, Solution
from gensearch_core.trace import Trace


class Step(NamedTuple):
    """One generation's best candidate, compared with a reference drawing."""

    number: int
    fitness: float
    overlap: Overlap
    class_name: str


class Brief(NamedTuple):
    """What is printed of one solution.

    Attributes:
        description: The fields of its line in the table, or of its JSON object.
        longest_class: The length of the model's longest class name, which sets a column's width. It is None with
            `auto`, whose next answer may be another model's.
        steps: Every generation, if there is a reference drawing.
        trace: What the tracer found, if it ran.
    """

    description: dict[str, Any]
    longest_class: int | None
    steps: list[Step]
    trace: Trace | None


def in_brief(result: Solution | Failure, reference: np.ndarray | None = None) -> Brief | Failure:
    """Reduce a solution to what is printed. A failure is passed on as it is.

    Args:
        result: The outcome of one item.
        reference: The indices of the dots that a reference drawing covers, if there is one.
    """
    if isinstance(result, Failure):
        return result
    class_names = result.answer.provenance.class_names
    steps = []
    if reference is not None:
        for generation in result.history:
            best = generation.best
            overlap = generation.overlap or Overlap(None, None)
            steps.append(Step(generation.number, best.fitness, overlap, class_names[best.label]))
    longest_class = None if result.history[0].leader_names else max(map(len, class_names))
    trace = Trace.of(result) if result.answer.tracing else None
    return Brief(describe(result, reference), longest_class, steps, trace)
