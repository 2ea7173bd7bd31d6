"""The figures of a comparison. Each function draws one from its tables, and its docstring is the caption."""

from collections.abc import Callable, Iterator
from inspect import cleandoc
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.spatial.distance import squareform

from gensearch_study.report.examples import example_drawings
from gensearch_study.report.style import COLOURS, RC, WIDTH, FinishedFigure, as_svg, plot_estimates
from gensearch_study.report.wording import short
from gensearch_study.statistics import measures
from gensearch_study.statistics.compare import Comparison
from gensearch_study.study import Study

USUAL_HEIGHT = 3.1  # inches
MOST_NAMED = 45  # classes on an axis; the names of more would overlap
MOST_WITH_COUNTS = 22  # columns of a confusion matrix whose cells still have room for a number
MOST_FITTED_SETTINGS = 24
SIDE_SHIFTS = {"people": -0.12, "model": 0.12}  # along the x axis, so that neither interval hides the other


def accuracy(figure: Figure, comparison: Comparison) -> None:
    """The share of right answers, with 95% intervals, which are wide where a class has few stimuli. A missing answer
    counts as wrong."""
    groupings = [by for by in ("level", "class") if f"accuracy_by_{by}" in comparison.tables]
    tables = [comparison.tables[f"accuracy_by_{by}"] for by in groupings]
    widths = [min(len(table), 2 * MOST_NAMED) + 5 for table in tables]
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False, width_ratios=widths)[0]
    choices = _number_of_choices(comparison.study)
    for axes, by, table in zip(panels, groupings, tables, strict=True):
        groups = table[by].unique()
        for side, name in _side_names(comparison).items():
            x = np.arange(len(groups)) + SIDE_SHIFTS[side]
            plot_estimates(axes, x, table[table.side == side], COLOURS[side], name, joined=by == "level")
        axes.axhline(1 / choices, color=COLOURS["control"], linestyle=":", label=f"Chance (1 in {choices:,})")
        axes.set(xlabel=by.capitalize(), xlim=(-0.6, len(groups) - 0.4), ylim=(-0.03, 1.03))
        _name_groups(axes, [short(group) for group in groups])
    panels[0].set_ylabel("Accuracy")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def confusion(figure: Figure, comparison: Comparison) -> None:
    """Counts of answers, shaded by their share of the row. The matrices' correlation mostly rewards accuracy,
    so read it beside its two controls. Cells that are empty on both sides are left out, so a few scattered errors
    correlate negatively even by chance. Several runs of the model are pooled in the matrix, but correlated one by
    one."""
    figure.set_figheight(4.4)
    for axes, (side, name) in zip(figure.subplots(1, 2), _side_names(comparison).items(), strict=True):
        table = comparison.tables[f"confusion_{side}"].set_index("(truth)")
        _draw_confusion_matrix(axes, table, "Oranges" if side == "people" else "Blues")
        axes.set_title(name)

    runs = comparison.study.model.observer.nunique()
    headings = {
        measures.CONFUSION: "Correlation" if runs == 1 else f"Correlation, mean of {runs} runs",
        measures.CONFUSION_PERFECT: "a perfect classifier",
        measures.CONFUSION_OF_ERRORS: "errors only",
    }
    parts = []
    for measure, heading in headings.items():
        value = comparison.summary.value.get(measure.key)
        parts.append(f"{heading}: undefined" if value is None else f"{heading}: {value:.3f}")
    figure.suptitle("; ".join(parts), fontsize=9)


def agreement(figure: Figure, comparison: Comparison) -> None:
    """The model's agreement with the participants (blue), beside the participants' own (orange) and the controls
    (grey), with 95% intervals."""
    found = [measures.MEASURES[key] for key in comparison.summary.index]
    shown = [measure for measure in found if isinstance(measure, measures.Measure) and measure.is_agreement]
    figure.set_figheight(0.7 + 0.25 * len(shown))
    axes = figure.subplots()
    for place, measure in enumerate(shown):
        row = comparison.summary.loc[measure.key]
        axes.hlines(place, row.low, row.high, COLOURS[measure.side], linewidth=1.6, alpha=0.7)
        axes.plot(row.value, place, "o", color=COLOURS[measure.side], markersize=5)
    axes.set_yticks(range(len(shown)), [measure.title for measure in shown])
    axes.axvline(0, color="black", linewidth=0.6)
    axes.grid(axis="y", alpha=0.25)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlim=(None, 1.03), xlabel="Agreement")


def participants(figure: Figure, comparison: Comparison) -> None:
    """Each participant's error consistency with the model, against their accuracy. At 0, they share no more errors
    than their two accuracies imply."""
    table = comparison.tables["participants"]
    axes = figure.subplots()
    kappas = pd.DataFrame({"value": table.kappa, "low": table.kappa_low, "high": table.kappa_high})
    plot_estimates(axes, table.accuracy, kappas, COLOURS["people"], "One participant, with the model")
    if measures.CONSISTENCY_CEILING.key in comparison.summary.index:
        ceiling = comparison.summary.loc[measures.CONSISTENCY_CEILING.key]
        axes.axhspan(ceiling.low, ceiling.high, color=COLOURS["control"], alpha=0.15, linewidth=0)
        axes.axhline(ceiling.value, color=COLOURS["control"], label="Participants with each other")
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="Participant's accuracy", ylabel="Error consistency (kappa)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)


def generations(figure: Figure, comparison: Comparison) -> None:
    """IOU(dots) of each generation's best candidate with the participants' final drawings, with 95% intervals. In
    a search's last generation, its answer's drawing stands for it."""
    table = comparison.tables["iou_by_generation"]
    axes = figure.subplots()
    plot_estimates(axes, table.generation, table, COLOURS["model"], "Model to participants", joined=True)
    if measures.IOU_DOTS_CEILING.key in comparison.summary.index:
        ceiling = comparison.summary.value[measures.IOU_DOTS_CEILING.key]
        axes.axhline(ceiling, color=COLOURS["people"], linestyle="--", label="Participants to each other")
    axes.set(xlabel="Generation", ylabel="IOU(dots)", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=2)


def time_course(figure: Figure, comparison: Comparison) -> None:
    """Left: the mean IOU(dots) of the ink on the screen with each generation's best candidate. Right: the generation
    that the ink most resembles (the earliest, in a tie), averaged over trials. Early ink and early generations both
    cover few dots, which alone can make the curve rise."""
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.1})
    grid = comparison.tables["time_course_iou"].pivot(index="generation", columns="moment", values="iou_dots")
    mesh = left.pcolormesh(grid.columns, grid.index, grid, cmap="viridis", edgecolors="face")
    figure.colorbar(mesh, label="IOU(dots)")
    left.yaxis.set_major_locator(MaxNLocator(integer=True))

    table = comparison.tables["time_course"]
    plot_estimates(right, table.moment, table, COLOURS["people"], joined=True)
    for axes, label in ((left, "Generation"), (right, "Nearest generation")):
        axes.set(xlabel="Share of the drawing's time", ylabel=label)
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def convergence(figure: Figure, comparison: Comparison) -> None:
    """One point for each stimulus: the generation from which the model's answer no longer changes, and the mean
    response time. Where erased strokes were kept, also how often each side gave up a hypothesis."""
    plots = {  # for each table, the columns for x and y, and then their labels
        "convergence": ("converged_at", "mean_rt", "Generation of convergence", "Mean response time (s)"),
        "switches": ("model", "people", "Model's changes of class", "Participants' erasures"),
    }
    shown = [name for name in plots if name in comparison.tables]
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        x, y, x_label, y_label = plots[name]
        table = comparison.tables[name]
        axes.plot(table[x], table[y], "o", color=COLOURS["model"], alpha=0.5)
        axes.set(xlabel=x_label, ylabel=y_label)


def similarity(figure: Figure, comparison: Comparison) -> None:
    """How unlike each pair of stimuli is to each side, with the stimuli in order of class. RSA is the Spearman
    correlation of two such matrices. Several runs of the model are pooled here, but correlated one by one."""
    kinds = [kind for kind in ("answers", "outlines") if f"rsa_{kind}" in comparison.tables]
    figure.set_figheight(2.4 if len(kinds) == 2 else 3.4)
    panels = figure.subplots(1, 2 * len(kinds))
    matrices = [(kind, side, name) for kind in kinds for side, name in _side_names(comparison).items()]
    for axes, (kind, side, name) in zip(panels, matrices, strict=True):
        matrix = squareform(comparison.tables[f"rsa_{kind}"][side].to_numpy(), checks=False)
        image = axes.imshow(matrix, cmap="magma", vmin=0, vmax=1, interpolation="none")
        axes.set(title=f"{name}\n{kind}", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Dissimilarity", shrink=0.8)


def fitted_settings(figure: Figure, comparison: Comparison) -> None:
    """The energy distance to the participants on the fitting stimuli, with 95% intervals, for at most the 24 best
    settings. Those in blue cannot be told from the best. Every other figure uses only the held-out stimuli."""
    table = comparison.tables["fit_grid"].head(MOST_FITTED_SETTINGS)
    settings = table.drop(columns=["distance", "low", "high", "rival"])
    colours = [COLOURS["model" if is_rival else "control"] for is_rival in table.rival]
    figure.set_figheight(1.1 + 0.22 * len(table))
    axes = figure.subplots()
    axes.hlines(table.index, table.low, table.high, colours, linewidth=1.6, alpha=0.7)
    axes.scatter(table.distance, table.index, 25, colours)
    axes.set_yticks(table.index, settings.astype(str).agg(", ".join, axis=1))
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(ylim=(len(table) - 0.4, -0.6), xlabel="Distance to the participants")
    axes.set_title(", ".join(settings), loc="left", fontsize=9)


class FigurePlan(NamedTuple):
    """One figure of the report."""

    draw: Callable[[Figure, Comparison], None]
    title: str
    needs: tuple[str, ...]  # it is drawn if any of these tables exists
    numbers_in: tuple[str, ...] = ()  # the tables that hold its numbers, if they are not those


FIGURES = (
    FigurePlan(fitted_settings, "Fitted settings", ("fit_grid", "fit_held_out")),
    FigurePlan(accuracy, "Accuracy", ("accuracy_by_level", "accuracy_by_class")),
    FigurePlan(confusion, "Confusion matrices", ("confusion_people", "confusion_model")),
    FigurePlan(agreement, "Agreement", ("confusion_people", "iou_by_stimulus"), numbers_in=("summary",)),
    FigurePlan(participants, "Error consistency", ("participants",)),
    FigurePlan(example_drawings, "Drawings", ("iou_by_stimulus",), numbers_in=("stimuli",)),
    FigurePlan(generations, "Overlap by generation", ("iou_by_generation",)),
    FigurePlan(time_course, "Time course", ("time_course", "time_course_iou")),
    FigurePlan(convergence, "Effort", ("convergence", "switches")),
    FigurePlan(similarity, "Representational similarity", ("rsa_answers", "rsa_outlines")),
)


def draw_figures(comparison: Comparison) -> Iterator[FinishedFigure]:
    """Every figure for which the comparison has a table."""
    for plan in FIGURES:
        tables = tuple(name for name in plan.needs if name in comparison.tables)
        if not tables:
            continue
        with matplotlib.rc_context(RC):
            figure = Figure((WIDTH, USUAL_HEIGHT))
            plan.draw(figure, comparison)
            if comparison.study.simulated:
                # The label is part of the figure, so that it stays wherever the figure is pasted.
                figure.supxlabel("Simulated participants", x=0.995, ha="right", fontsize=7, color="#666")
            svg = as_svg(figure)
        caption = " ".join(cleandoc(plan.draw.__doc__ or "").split())
        yield FinishedFigure(plan.draw.__name__, plan.title, caption, svg, plan.numbers_in or tables)


def _side_names(comparison: Comparison) -> dict[str, str]:
    return {"people": comparison.study.people_name, "model": short(comparison.study.model_name)}


def _number_of_choices(study: Study) -> int:
    """A study may list only the names that were shown or answered, although the model chose among many more."""
    of_models = (len(solution.answer.provenance.class_names) for run in study.runs.values() for solution in run)
    return max(len(study.classes), max(of_models, default=1))


def _name_groups(axes: Axes, names: list[str]) -> None:
    if len(names) > MOST_NAMED:
        axes.set(xticks=[], xlabel=f"{axes.get_xlabel()} ({len(names):,}, in the table's order)")
    elif len(names) > MOST_WITH_COUNTS:
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    elif max(map(len, names)) > 4:
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    else:
        axes.set_xticks(range(len(names)), names)


def _draw_confusion_matrix(axes: Axes, table: pd.DataFrame, colour_map: str) -> None:
    counts = table.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    # With square cells, the panels' titles would collide with the figure's heading.
    axes.imshow(shares, colour_map, aspect="auto", vmin=0, vmax=1, interpolation="none")
    if counts.shape[1] <= MOST_WITH_COUNTS:
        size = 7 if len(counts) < 12 else 5.5
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=size)

    sides = ((axes.xaxis, "Answer", table.columns, 90), (axes.yaxis, "True class", table.index, 0))
    for axis, title, names, turn in sides:
        if len(names) > MOST_NAMED:
            axis.set_ticks([])
            axis.set_label_text(f"{title} ({len(names):,}, in the table's order)")
        else:
            size = 8 if len(names) <= MOST_WITH_COUNTS else 5
            axis.set_ticks(range(len(names)), [short(name) for name in names], rotation=turn, fontsize=size)
            axis.set_label_text(title)
