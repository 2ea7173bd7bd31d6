"""The figure of example drawings, and outlines as polylines."""

from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gensearch_core.constellation import CANVAS, Constellation
from gensearch_study.report.style import COLOURS
from gensearch_study.report.wording import short, verdict_words
from gensearch_study.statistics.compare import Comparison
from gensearch_study.trials import Drawing, line_of

EXAMPLES = 6
LEAST_OPACITY = 0.12  # of one participant's line among many
TOLERANCE = 0.7  # canvas pixels by which a polyline may stray from its drawing


def example_drawings(figure: Figure, comparison: Comparison) -> None:
    """Stimuli at even steps from the best agreement to the worst: the dots (the object's in black, where known), every
    participant's final drawing, and the outline of the model's first run. Below it are that run's answer, and the mean
    IOU(dots) of that outline with the drawings above it."""
    study = comparison.study
    ranked = comparison.tables["stimuli"].sort_values("iou_dots", ascending=False)
    ranked = ranked[ranked.stimulus.isin(study.stimuli.constellations)]
    places = np.unique(np.linspace(0, len(ranked) - 1, EXAMPLES).round().astype(int))

    figure.set_figheight(5.2)
    columns = figure.subplots(3, len(places), squeeze=False).T
    for (stimulus_axes, people_axes, model_axes), row in zip(columns, ranked.iloc[places].itertuples(), strict=True):
        stimulus = study.stimuli.constellations[row.stimulus]
        for axes in (stimulus_axes, people_axes, model_axes):
            _draw_dots(axes, stimulus)
        if stimulus.true_dots is not None:
            stimulus_axes.plot(*stimulus.dots[stimulus.true_dots].T, ".", color="black", markersize=3)
        truth = f"\ntruth: {short(row.truth, 14)}" if isinstance(row.truth, str) else ""
        stimulus_axes.set_title(short(row.stimulus, 18) + truth, fontsize=8)

        people = study.people[study.people.stimulus == row.stimulus]
        _draw_lines(people_axes, people.drawing.dropna().tolist(), COLOURS["people"])
        run = study.model[(study.model.stimulus == row.stimulus) & (study.model.observer == row.run)]
        _draw_lines(model_axes, run.drawing.dropna().tolist(), COLOURS["model"])
        model_axes.set_xlabel(_answer_and_iou(row), fontsize=8)

    for axes, name in zip(columns[0], ("Stimulus", "Participants", short(study.model_name)), strict=True):
        axes.set_ylabel(name)


def polylines(drawing: Drawing) -> list[np.ndarray]:
    """What is left of a drawing at its end, as lines of (x, y) with few enough points for a page."""
    if isinstance(drawing, tuple):
        kept = [stroke.points.astype(np.float32) for stroke in drawing if stroke.erased_at is None]
        return [cv2.approxPolyDP(points, TOLERANCE, closed=False)[:, 0] for points in kept]
    contours, _ = cv2.findContours(line_of(drawing).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    simplified = [cv2.approxPolyDP(contour, TOLERANCE, closed=True)[:, 0] for contour in contours]
    return [np.concatenate([points, points[:1]]) for points in simplified]


def _draw_dots(axes: Axes, stimulus: Constellation) -> None:
    axes.plot(*stimulus.dots.T, ".", color="#a5a9b0", markersize=2.5)
    axes.set(xlim=(0, CANVAS), ylim=(CANVAS, 0), xticks=[], yticks=[], aspect=1)
    axes.spines[:].set(visible=True, color="#ccc")


def _draw_lines(axes: Axes, drawings: list[Drawing], colour: str) -> None:
    lines = [line for drawing in drawings for line in polylines(drawing)]
    opacity = max(LEAST_OPACITY, max(len(drawings), 1) ** -0.5)
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=1, alpha=opacity))


def _answer_and_iou(row: Any) -> str:
    """From a row of the table of stimuli."""
    lines = []
    if isinstance(row.model_answer, str):
        verdict = verdict_words(row.model_verdict)
        lines.append(f"{short(row.model_answer, 12)} ({verdict})" if verdict else short(row.model_answer, 18))
    if not np.isnan(row.iou_dots):
        lines.append(f"IOU {row.iou_dots:.3f}")
    return "\n".join(lines)
