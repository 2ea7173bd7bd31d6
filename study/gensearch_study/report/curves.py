"""The figures of an experiment, drawn from its table of scores. The benchmarks' figures use these too."""

from collections.abc import Iterable, Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import PercentFormatter

from gensearch_study.experiments.design import Condition, Experiment
from gensearch_study.observers import Model
from gensearch_study.observers.maps import overlaid
from gensearch_study.report.style import COLOURS
from gensearch_study.report.wording import short
from gensearch_study.stimuli import Stimuli, joined

MEASURES = {
    "accuracy": "Accuracy",
    "iou_dots": "IOU(dots) with the true dots",
    "iou_mask": "IOU with the mask",
    "dice_mask": "Dice with the mask",
    "hits": "Hits",
    "false_alarms": "False alarms",
    "d_prime": "d\N{PRIME}",
    "criterion": "Criterion",
    "roc_area": "ROC area",
}
FROM_0_TO_1 = ("accuracy", "iou_dots", "iou_mask", "dice_mask")
PALETTE = (COLOURS["model"], COLOURS["people"], "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8a8f98")
ARM_STYLES = ({"linestyle": "-", "marker": "o"}, {"linestyle": "--", "marker": "s", "markerfacecolor": "white"})
CURVE_SHIFT = 0.008  # of the x axis between two curves, so that no interval hides another
ANSWERS_ONLY_HEIGHT = 0.2  # of a gallery's row for a model that has no picture to show, against 1 for the others


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """A colour for each different observer's name."""
    return {name: PALETTE[place % len(PALETTE)] for place, name in enumerate(dict.fromkeys(names))}


def curves(axes: Axes, experiment: Experiment, scores: pd.DataFrame, measure: str, colours: Mapping[str, str]) -> None:
    """Draw a measure against the manipulated quantity, with a colour for each observer and a style for each arm."""
    # Values that are words stand at even steps.
    x_of = {value: place if isinstance(value, str) else value for place, value in enumerate(experiment.values)}
    groups = list(scores[scores.measure == measure].groupby(["observer", "arm"], sort=False))
    step = CURVE_SHIFT * (np.ptp(list(x_of.values())) or 1)
    for place, ((observer, arm), rows) in enumerate(groups):
        shift = step * (place - (len(groups) - 1) / 2)
        rows = rows.assign(x=rows.quantity.map(x_of) + shift).sort_values("x")
        axes.vlines(rows.x, rows.low, rows.high, colours[observer], linewidth=1.1, alpha=0.55)
        axes.plot(rows.x, rows.value, color=colours[observer], linewidth=1.4, **_arm_style(experiment, arm))

    axes.set_xticks(list(x_of.values()), [Condition(experiment.manipulation, value).level for value in x_of])
    axes.set(xlabel=experiment.quantity, ylabel=MEASURES[measure])
    if measure in FROM_0_TO_1:
        axes.set_ylim(-0.03, 1.03)
    else:
        axes.axhline(0, color="black", linewidth=0.6)
    if measure == "accuracy":
        axes.set_ylabel("Accuracy (% of trials)")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if arms := [arm for arm in scores.arm.unique() if arm]:
        lines = [axes.plot([], color="#444", **_arm_style(experiment, arm))[0] for arm in arms]
        axes.legend(lines, arms, fontsize=8, ncols=len(arms), loc="lower right", bbox_to_anchor=(1, 0.98))


def chance(axes: Axes, classes: int) -> None:
    """Draw the accuracy of guessing among so many classes."""
    axes.axhline(1 / classes, color=COLOURS["control"], linestyle=":", linewidth=1)


def roc_curves(axes: Axes, table: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Draw each observer's hits against their false alarms, over the diagonal of guessing."""
    for observer, rows in table.groupby("observer", sort=False):
        axes.plot(rows.false_alarms, rows.hits, color=colours[observer])
    axes.plot([0, 1], [0, 1], color=COLOURS["control"], linestyle=":", linewidth=1)
    axes.set(xlabel="False alarms", ylabel="Hits", aspect="equal")


def legend(figure: Figure, colours: Mapping[str, str]) -> None:
    """Name each observer's colour above the figure."""
    lines = [figure.axes[0].plot([], color=colour, marker="o", markersize=4)[0] for colour in colours.values()]
    figure.legend(lines, [short(name, 40) for name in colours], loc="outside upper center", ncols=min(len(lines), 3))


def score_grid(experiment: Experiment, scores: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """One measure's values, with a row for each observer and a column for each condition."""
    scores = scores[scores.measure == measure]
    grid = scores.pivot(index="observer", columns=["arm", "quantity"], values="value")
    columns = [(condition.arm, condition.value) for condition in experiment.conditions]
    headings = [condition.level for condition in experiment.conditions]
    return grid.loc[scores.observer.unique(), columns].set_axis(headings, axis=1)


def matrix(axes: Axes, experiment: Experiment, scores: pd.DataFrame, trained_on: Mapping[str, str]) -> None:
    """Draw networks' accuracy in percent in every condition. A cell is framed where the network was trained.

    `trained_on` gives each network's name as an observer, and the label of the condition that it was trained on.
    """
    accuracies = score_grid(experiment, scores).loc[list(trained_on)]
    row_labels = list(trained_on.values())
    column_labels = accuracies.columns
    axes.imshow(accuracies.to_numpy(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(accuracies.to_numpy()):
        colour = "white" if value > 0.55 else "black"
        frame = {"fill": False, "edgecolor": colour} if row_labels[row] == column_labels[column] else None
        axes.text(column, row, f"{100 * value:.0f}", ha="center", va="center", color=colour, bbox=frame)
    axes.set_xticks(range(len(column_labels)), [label.replace(" ", "\n") for label in column_labels])
    axes.set_yticks(range(len(row_labels)), map(short, row_labels))
    axes.set(xlabel=f"Tested on: {experiment.quantity.lower()}", ylabel="Trained on")
    axes.spines[:].set_visible(False)


def examples(sets: Mapping[Condition, Stimuli], row: int = 0) -> Stimuli:
    """The object at place `row` of each set, which is one object in every condition."""
    stimuli = joined(list(sets.values()))
    names = [list(each.constellations)[row] for each in sets.values()]
    stimuli.constellations = {name: stimuli.constellations[name] for name in names}
    return stimuli


def gallery(figure: FigureBase, stimuli: Stimuli, trials: Mapping[Model, pd.DataFrame] | None = None) -> None:
    """Draw the stimuli in a row, each over its right answer.

    Each model of `trials` gets a further row, with its answers from its trial table, under what it drew or looked at.
    """
    trials = trials or {}
    names = list(stimuli.constellations)
    letters = 22 if len(names) < 7 else 11  # that fit over one picture
    panels = figure.subplots(
        1 + len(trials),
        len(names),
        squeeze=False,
        height_ratios=gallery_heights(trials),
        subplot_kw={"xticks": [], "yticks": []},
    )
    for axes, name in zip(panels[0], names, strict=True):
        axes.imshow(stimuli.picture(name), cmap="gray", vmin=0, vmax=250)
        axes.set_title(fill(short(stimuli.levels.get(name, name), 40), letters), fontsize=8)
        axes.set_xlabel(fill(f"truth: {short(stimuli.truth(name), letters)}", letters), fontsize=8)

    for row, (model, table) in zip(panels[1:], trials.items(), strict=True):
        answers = [_marked_answer(table[table.stimulus == name], letters) for name in names]
        label = short(model.name, 40).replace(" (", "\n(")
        if model.map_name:
            row[0].set_ylabel(f"{label}\n{model.map_name}", fontsize=7)
            for axes, name, found, answer in zip(row, names, model.maps(stimuli), answers, strict=True):
                axes.imshow(overlaid(stimuli.picture(name), found))
                axes.set_xlabel(answer, fontsize=8)
        else:
            row[0].set_ylabel(fill(label, 12), fontsize=7, rotation=0, ha="right", va="center")
            for axes, answer in zip(row, answers, strict=True):
                axes.text(0.5, 0.5, answer, ha="center", va="center", fontsize=8)
                axes.spines[:].set_visible(False)


def gallery_heights(models: Iterable[Model]) -> list[float]:
    """Of a gallery's rows, in pictures."""
    return [1, *(1 if model.map_name else ANSWERS_ONLY_HEIGHT for model in models)]


def _marked_answer(trials: pd.DataFrame, letters: int) -> str:
    """The answer in a table of at most one trial, marked as right or wrong."""
    for trial in trials.dropna(subset="answer").itertuples():
        mark = {1: " \N{CHECK MARK}", 0: " \N{BALLOT X}"}.get(trial.correct, "")
        return short(trial.answer, letters) + mark
    return ""


def _arm_style(experiment: Experiment, arm: str) -> dict[str, Any]:
    place = experiment.arms.index(arm) if arm else 0
    style = ARM_STYLES[place] if place < len(ARM_STYLES) else {"linestyle": ":", "marker": "^vD"[place % 3]}
    return {"markersize": 4, **style}
