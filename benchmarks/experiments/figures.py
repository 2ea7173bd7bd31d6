"""The page's pictures, made with the report's own panels."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.experiments.plan import ADAPTED, UNTRAINED, Results
from benchmarks.experiments.tables import OTHERS, principals, specialists
from benchmarks.reproduce.figures import save
from gensearch_study.report import curves
from gensearch_study.report.style import RC
from gensearch_study.stimuli import Stimuli

EXAMPLE = 1  # the object that the galleries show


def draw_all(results: Results, folder: Path) -> None:
    with matplotlib.rc_context(RC):
        for draw in (levels, maps, stimuli, experiments, detection, gratings, prediction):
            save(draw(results), folder / f"observers-{draw.__name__}.png")


def levels(results: Results) -> Figure:
    figure = Figure((10, 4))
    for axes, (name, outcome) in zip(figure.subplots(1, 2), results.levels.items(), strict=True):
        rows = {each.name: each.lesson.level for each in specialists(outcome)}
        searches = {"GenSearch": "GenSearch", UNTRAINED: "untrained"}
        curves.matrix(axes, outcome.experiment, outcome.scores, rows | searches)
        axes.set(title=name, ylabel="ResNet-18 trained on")
        axes.axhline(len(rows) - 0.5, color="white", linewidth=6)
    return figure


def maps(results: Results) -> Figure:
    outcome = results.mnist["spacing"]
    figure = Figure((8, 7.8))
    search, _, pix2pix = principals(outcome)
    _, at_11, *_, at_17 = specialists(outcome)
    trials = {model: outcome.trials[model] for model in (search, pix2pix, at_11, at_17)}
    curves.gallery(figure, curves.examples(outcome.sets, EXAMPLE), trials)
    return figure


def stimuli(results: Results) -> Figure:
    """The strongest condition of each arm."""
    shown = Stimuli()
    for name in OTHERS:
        outcome = results.mnist[name]
        value = outcome.experiment.values[0 if name == "scale" else -1]
        for condition, each in outcome.sets.items():
            if condition.value == value:
                shown.add(item := list(each.constellations.values())[EXAMPLE])
                shown.levels[item.name] = condition.title
    figure = Figure((10, 3.8))
    items = list(shown.constellations.items())
    for row, part in zip(figure.subfigures(2), (items[:6], items[6:]), strict=True):
        curves.gallery(row, Stimuli(dict(part), shown.levels))
    return figure


def experiments(results: Results) -> Figure:
    figure = Figure((10, 9))
    colours = curves.colours_of(each.name for each in results.mnist["shortcut"].trials)
    for axes, name in zip(figure.subplots(3, 3).flat, OTHERS, strict=True):
        outcome = results.mnist[name]
        curves.curves(axes, outcome.experiment, outcome.scores, "accuracy", colours)
        curves.chance(axes, 10)
        axes.set_title(name, loc="left", weight="bold")
        axes.set_ylabel("")
    curves.legend(figure, colours)
    return figure


def detection(results: Results) -> Figure:
    outcome = results.mnist["detection"]
    figure = Figure((8, 3.9))
    colours = curves.colours_of(each.name for each in outcome.trials)
    for axes, (level, table) in zip(figure.subplots(1, 2), outcome.roc_curves.groupby("quantity"), strict=True):
        curves.roc_curves(axes, table, colours)
        axes.set_title(f"Level {level}")
    curves.legend(figure, colours)
    return figure


def gratings(results: Results) -> Figure:
    outcome = results.mnist["gratings"]
    figure = Figure((10, 5.4))
    sets = {condition: each for condition, each in outcome.sets.items() if condition.value in (4, 12)}
    trials = {model: table for model, table in outcome.trials.items() if model.name == ADAPTED}
    curves.gallery(figure, curves.examples(sets, EXAMPLE), trials)
    return figure


def prediction(results: Results) -> Figure:
    figure = Figure((5, 2.7))
    curves.gallery(figure, results.predictions["which"].stimuli.first(1))
    figure.axes[0].set_title("Which one did the program get wrong?")
    return figure
