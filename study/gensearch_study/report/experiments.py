"""The report of an experiment, and of a prediction task."""

import math
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from gensearch_core import __version__
from gensearch_study.baselines.trained import ResNet
from gensearch_study.experiments.prediction import TASKS, Prediction
from gensearch_study.experiments.running import Outcome
from gensearch_study.experiments.scoring import INTERVALS_DESCRIPTION, roc_curve
from gensearch_study.observers import Model, Observer, People
from gensearch_study.report import curves
from gensearch_study.report.style import RC, WIDTH, FinishedFigure, as_svg
from gensearch_study.report.writing import check_destination, write_files, write_page
from gensearch_study.trials import flat

PICTURE_DPI = 200
LARGEST_PICTURE = 1.7  # inches on a side
LONGEST_FILE_NAME = 60  # of the part that names an observer


def write_experiment_report(outcome: Outcome, path: str | PathLike[str]) -> None:
    """Write an experiment's examples, curves, scores and methods as one HTML file.

    Its figures and tables go into a folder beside it.

    Args:
        outcome: What `run` of a prepared experiment returned.
        path: The file to write. An earlier report there is replaced.

    Raises:
        InputError: If the file or that folder holds something that is not an earlier report's.
    """
    experiment = outcome.experiment
    texts = {
        "title": f"Experiment: {experiment.name}",
        "introduction": experiment.description,
        "method": outcome.method,
        "quantity": experiment.quantity,
    }
    tables = {"roc": outcome.roc_curves} if experiment.detection and outcome.trials else {}
    with matplotlib.rc_context(RC):
        figures = list(_experiment_figures(outcome))
    _write(Path(path), outcome.scores, outcome.trials, tables, figures, texts)


def write_prediction_report(
    prediction: Prediction, trials: dict[Observer, pd.DataFrame], path: str | PathLike[str]
) -> None:
    """Write a prediction task's report, as `write_experiment_report` does, from each observer's trial table."""
    task = TASKS[prediction.kind]
    texts = {
        "title": "Predicting the solver's mistakes",
        "introduction": f"{task.question} {task.instructions}",
        "method": "Every trial comes from the solver's real results, and no constellation is shown twice.",
    }
    tables = {}
    with matplotlib.rc_context(RC):
        figures = [_prediction_examples(prediction)]
        if prediction.kind == "whether":
            tables["roc"] = pd.concat(
                roc_curve(table, task.classes).assign(observer=observer.name) for observer, table in trials.items()
            )
            figures.append(_prediction_roc(tables["roc"]))
    _write(Path(path), prediction.scores(trials), trials, tables, figures, texts)


def score_table(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores for reading: a row for each observer and condition, and each measure with its interval as text."""
    rows: dict[tuple, dict[str, object]] = {}
    for score in scores.to_dict("records"):
        heading = {"Observer": score["observer"]}
        if "arm" in score:
            heading["Condition"] = f"{score['arm']} {score['quantity']}".strip()
        row = rows.setdefault(tuple(heading.values()), {**heading, "Trials": score["trials"]})
        if math.isnan(score["value"]):
            continue
        text = f"{score['value']:z.2f}"
        if not math.isnan(score["low"]):
            text += f" ({score['low']:z.2f} to {score['high']:z.2f})"
        row[curves.MEASURES[score["measure"]]] = text
    return pd.DataFrame(rows.values()).fillna("")


def _experiment_figures(outcome: Outcome) -> Iterator[FinishedFigure]:
    experiment = outcome.experiment
    yield _examples(outcome)

    scored = set(outcome.scores.measure)
    of_drawings = "iou_mask" if "iou_mask" in scored else "iou_dots"
    if measures := [name for name in ("accuracy", of_drawings, "d_prime", "criterion") if name in scored]:
        yield _score_curves(outcome, measures)
    if experiment.detection and outcome.trials:
        yield _roc_panels(outcome)
    networks = [observer for observer in outcome.trials if isinstance(observer, ResNet)]
    if len(networks) > 1 and not experiment.detection:
        yield _training_against_test(outcome, networks)


def _examples(outcome: Outcome) -> FinishedFigure:
    trials = {observer: table for observer, table in outcome.trials.items() if isinstance(observer, Model)}
    side = min((WIDTH - 0.5) / len(outcome.sets), LARGEST_PICTURE)
    height = 0.3 + (side + 0.25) * sum(curves.gallery_heights(trials))
    figure = Figure((WIDTH, height), dpi=PICTURE_DPI)
    curves.gallery(figure, curves.examples(outcome.sets), trials)
    caption = f"The first object in every condition. {outcome.experiment.quantity} is given above each."
    if trials:
        caption += " Below the truth is what each model made of it."
    return FinishedFigure("stimuli", "Stimuli", caption, as_svg(figure))


def _score_curves(outcome: Outcome, measures: list[str]) -> FinishedFigure:
    colours = curves.colours_of(outcome.scores.observer)
    figure = Figure((WIDTH, 3.6))
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        curves.curves(axes, outcome.experiment, outcome.scores, measure, colours)
    caption = "With 95% intervals."
    if outcome.experiment.detection:
        caption += " A criterion below 0 is a leaning to see an object."
    if "accuracy" in measures:
        any_set = next(iter(outcome.sets.values()))
        curves.chance(figure.axes[0], len(any_set.class_names))
        caption += " The thin grey line is chance, and no answer counts as wrong."
    curves.legend(figure, colours)
    return FinishedFigure("scores", "Scores", caption, as_svg(figure))


def _roc_panels(outcome: Outcome) -> FinishedFigure:
    colours = curves.colours_of(outcome.scores.observer)
    by_value = outcome.roc_curves.groupby("quantity")
    figure = Figure((WIDTH, 3.6))
    for axes, (value, table) in zip(figure.subplots(1, len(by_value), squeeze=False)[0], by_value, strict=True):
        curves.roc_curves(axes, table, colours)
        axes.set_title(f"{outcome.experiment.quantity}: {value}")
    curves.legend(figure, colours)
    caption = "From people's confidence, and from each model's own measure of evidence."
    return FinishedFigure("roc", "ROC curves", caption, as_svg(figure))


def _training_against_test(outcome: Outcome, networks: list[ResNet]) -> FinishedFigure:
    trained_on = {}
    for network in networks:
        # Another experiment's condition keeps its full title, so that "spacing 15" cannot pass for a rotation of 15.
        is_of_this_experiment = network.lesson.manipulation is outcome.experiment.manipulation
        trained_on[network.name] = network.lesson.level if is_of_this_experiment else network.lesson.title
    figure = Figure((WIDTH, 1 + 0.45 * len(networks)))
    curves.matrix(figure.subplots(), outcome.experiment, outcome.scores, trained_on)
    caption = "ResNet-18's accuracy in percent, framed where it was trained."
    return FinishedFigure("matrix", "Training against test", caption, as_svg(figure))


def _prediction_examples(prediction: Prediction) -> FinishedFigure:
    figure = Figure((WIDTH, 2.4), dpi=PICTURE_DPI)
    curves.gallery(figure, prediction.stimuli.first(2 if prediction.kind == "which" else 4))
    caption = "The first trials of the set, over their right answers."
    return FinishedFigure("stimuli", "Stimuli", caption, as_svg(figure))


def _prediction_roc(table: pd.DataFrame) -> FinishedFigure:
    colours = curves.colours_of(table.observer)
    figure = Figure((WIDTH, 3.3))
    curves.roc_curves(figure.subplots(), table, colours)
    curves.legend(figure, colours)
    return FinishedFigure("roc", "ROC curves", "A hit is a mistake of the solver that was predicted.", as_svg(figure))


def _write(
    path: Path,
    scores: pd.DataFrame,
    trials: dict[Observer, pd.DataFrame],
    further_tables: dict[str, pd.DataFrame],
    figures: list[FinishedFigure],
    texts: dict[str, str],
) -> None:
    check_destination(path)
    tables = {"scores": scores, **further_tables}
    for number, (observer, table) in enumerate(trials.items(), 1):
        tables[f"trials_{number}_{_file_name(observer)}"] = flat(table)
    studies = [observer.study for observer in trials if isinstance(observer, People)]
    if studies:
        tables["unmatched"] = pd.concat(study.unmatched for study in studies)

    folder = write_files(path, {f"{figure.name}.svg": figure.svg for figure in figures}, tables)
    write_page(
        path,
        "experiment.html",
        figures=figures,
        folder=folder.name,
        observers=list(trials),
        studies=studies,
        table=score_table(scores) if trials else None,
        intervals=f"{INTERVALS_DESCRIPTION} The analysis used GenSearch {__version__}.",
        **texts,
    )


def _file_name(observer: Observer) -> str:
    return re.sub(r"[^a-z0-9]+", "-", observer.name.lower()).strip("-")[:LONGEST_FILE_NAME]
