"""A search's course, as a figure that needs no window and leaves pyplot's state alone."""

import io
from typing import Any

import numpy as np

from gensearch_core.extras import optional
from gensearch_core.outcome import Outcome

MOST_CLASSES = 6


def plot_search(solution: Outcome) -> Any:
    """Plot the best fitness and the leading classes' shares, against the generation.

    Returns:
        A matplotlib Figure. matplotlib is optional, so its types are not named here.
    """
    figure = optional("matplotlib.figure").Figure((9, 3.2), layout="constrained")
    fitness, classes = figure.subplots(1, 2)
    names = solution.answer.provenance.class_names
    numbers = [generation.number for generation in solution.history]
    fitness.plot(numbers, [generation.best.fitness for generation in solution.history], "k.-")
    shares = np.array([generation.class_shares for generation in solution.history])
    for label in np.argsort(-shares.max(axis=0), kind="stable")[:MOST_CLASSES]:
        if shares[:, label].any():
            (line,) = classes.plot(numbers, shares[:, label], ".-")
            # matplotlib hides a label that starts with an underscore, and reads text between dollars as a formula.
            line.set_label(" " + names[label].replace("$", r"\$"))
    fitness.set_ylabel("Fitness of the best candidate")
    classes.set(ylabel="Share of the fittest candidates", ylim=(-0.03, 1.03))
    classes.legend(title="Class", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for axes in (fitness, classes):
        axes.set_xlabel("Generation")
        axes.locator_params("x", integer=True, min_n_ticks=1)  # The tracer has only one generation.
        axes.spines[["top", "right"]].set_visible(False)

    def as_png() -> bytes:
        file = io.BytesIO()
        figure.savefig(file, format="png")
        return file.getvalue()

    figure._repr_png_ = as_png  # Without this, a notebook shows a figure only once pyplot has been used.
    return figure
