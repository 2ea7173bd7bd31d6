"""The page's pictures."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.accuracy.tables import interval
from benchmarks.accuracy.trials import Outcomes
from gensearch import Candidate, Solution


def save(figure: Figure, path: Path) -> None:
    """Write a figure as a file that does not change with Matplotlib's version number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, bbox_inches="tight", metadata={"Software": None})


def confusion_matrices(panels: dict[str, tuple[Outcomes, tuple[str, ...]]]) -> Figure:
    """A panel for each title, from its outcomes and the names of its classes."""
    figure = Figure((4.2 * len(panels), 4.4), layout="constrained")
    for axes, (title, (outcomes, names)) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (outcomes["true_label"], outcomes["label"]), 1)
        axes.imshow(counts, cmap="Blues")
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
        axes.set_xticks(range(len(names)), names, rotation=90 * (len(names[0]) > 1), size=8)
        axes.set_yticks(range(len(names)), names, size=8)
        axes.set(title=title, xlabel="Answer", ylabel="Truth")
    return figure


def accuracy_curves(panels: dict[str, dict[str, dict[float, Outcomes]]], logarithmic: tuple[str, ...]) -> Figure:
    """Each panel is named for its x axis, and has named curves."""
    figure = Figure((5 * len(panels), 3.4), layout="constrained")
    for axes, (quantity, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for name, points in curves.items():
            axes.errorbar(list(points), *_with_errors(points.values()), marker="o", capsize=3, label=name)
        axes.axhline(10, color="grey", linestyle=":", label="Chance")
        axes.set(xlabel=quantity, ylabel="Accuracy (%)", ylim=(0, 102))
        if quantity in logarithmic:
            axes.set_xscale("log")
        ticks = sorted({x for points in curves.values() for x in points})
        if len(ticks) <= 6:
            axes.set_xticks(ticks, map(str, ticks))
            axes.minorticks_off()
        axes.legend(fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return figure


def _with_errors(points: Collection[Outcomes]) -> tuple[np.ndarray, np.ndarray]:
    """The accuracies in per cent, and the distances to the two ends of their intervals."""
    values = np.array([100 * outcomes.correct.mean() for outcomes in points])
    return values, np.abs(100 * np.array([interval(outcomes) for outcomes in points]).T - values)


def changing_minds(solutions: list[Solution]) -> Figure:
    """Best candidates: the first, the last, those where the class changed, and early ones if there is room."""
    last = len(solutions[0].history) - 1
    columns = min(8, last + 1)
    figure = Figure((1.45 * columns, 1.7 * len(solutions)), layout="constrained")
    for row, solution in zip(figure.subplots(len(solutions), columns, squeeze=False), solutions, strict=True):
        changes = np.flatnonzero(np.diff([step.best.label for step in solution.history])) + 1
        by_importance = list(dict.fromkeys([0, last, *changes[::-1], *range(last)]))
        shown = sorted(by_importance[:columns])
        for axes, number in zip(row, shown, strict=True):
            best = solution.history[number].best
            _draw(axes, solution, best, f"Generation {number}: {best.label}")
        row[0].set_ylabel(f"Truth: {solution.constellation.true_label}")
    return figure


def waiting(solution: Solution) -> int:
    """For how many generations the final class was in the pool without leading, before it won for good."""
    earlier = solution.history[: solution.answer.converged_at]
    return sum(step.class_shares[solution.label] > 0 and step.best.label != solution.label for step in earlier)


def waiting_hypothesis(solution: Solution) -> Figure:
    """The classes' shares of the pool, and the winning class's best candidate just before it took the lead."""
    won_at = solution.answer.converged_at
    figure = Figure((11, 3), layout="constrained")
    shares, *pictures = figure.subplots(1, 4, width_ratios=[2.4, 1, 1, 1])
    pool = 100 * np.array([step.class_shares for step in solution.history])
    for label in np.argsort(-pool.sum(axis=0))[:5]:
        shares.plot(pool[:, label], linewidth=3 if label == solution.label else 1, label=str(label))
    shares.axvline(won_at, color="grey", linestyle=":")
    shares.set(xlabel="Generation", ylabel="Share of the pool (%)")
    shares.legend(title="Digit", fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    before = solution.history[max(won_at - 1, 0)]
    waiter = next((other for other in before.alternatives if other.label == solution.label), before.best)
    _draw(pictures[0], solution, before.best, f"Generation {before.number}: leads, {before.best.label}")
    _draw(pictures[1], solution, waiter, f"Generation {before.number}: waits, {waiter.label}")
    _draw(pictures[2], solution, solution.best, f"End: {solution.label} (truth {solution.constellation.true_label})")
    return figure


def _draw(axes: Axes, solution: Solution, candidate: Candidate, title: str) -> None:
    dots = solution.constellation.dots
    axes.imshow(candidate.outline[..., None] * np.array([0.3, 0.85, 1.0]), interpolation="antialiased")
    axes.scatter(*dots.T, s=2, color="silver")
    axes.scatter(*dots[candidate.covered].T, s=4, color="gold")
    axes.set(xticks=[], yticks=[], xlim=(0, 159), ylim=(159, 0))
    axes.set_title(title, size=9)
