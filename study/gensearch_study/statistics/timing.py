"""Time on both sides: response time against convergence, switches of hypothesis, and the course of a drawing."""

import cv2
import numpy as np
import pandas as pd

from gensearch_core.constellation import CANVAS
from gensearch_core.outline import COVER_RADIUS
from gensearch_study.statistics import measures
from gensearch_study.statistics.bootstrap import Sample, mean_of_known, stimuli_with_values
from gensearch_study.statistics.findings import Findings, Unsupported
from gensearch_study.statistics.intervals import NOT_NEGATIVE, estimate, spread_over_runs
from gensearch_study.statistics.overlap import iou, people_coverage
from gensearch_study.trials import Stroke

MOMENTS = np.arange(1, 11) / 10  # shares of the time from the first ink to the last change
NO_VARIATION = "fewer than three stimuli, or no variation between them"
NO_GENERATIONS = "the model's data has no generations"
# The offsets from a dot at which ink covers it.
COVERING_OFFSETS = np.argwhere(np.hypot(*np.mgrid[-3:4, -3:4]) < COVER_RADIUS) - 3


def convergence(sample: Sample, findings: Findings) -> None:
    """Find whether people are slow on the stimuli where the model's answer settles late."""
    generations = sample.model("converged_at")
    times = sample.people("rt")
    if np.isnan(generations).all():
        raise Unsupported(NO_GENERATIONS)
    if np.isnan(times).all():
        raise Unsupported("the people's data has no times")

    mean_times = sample.by_stimulus(times)
    stimuli = stimuli_with_values(generations + mean_times[0])
    for measure, ranks in ((measures.CONVERGENCE_PEARSON, False), (measures.CONVERGENCE_SPEARMAN, True)):
        draws = np.array([sample.correlation(run, mean_times, ranks) for run in generations])
        findings.add(measure, draws, stimuli, NO_VARIATION)
    findings.tables["convergence"] = pd.DataFrame(
        {"stimulus": sample.stimuli.index, "converged_at": mean_of_known(generations), "mean_rt": mean_times[0]}
    )


def switches(sample: Sample, findings: Findings) -> None:
    """Find how often each side gives up a hypothesis, and whether they do so on the same stimuli."""
    people = sample.people("switches")
    model = sample.model("switches")
    not_kept = "erased strokes were not kept"
    findings.add(measures.HUMAN_SWITCHES, sample.people_mean(people), stimuli_with_values(people), not_kept)
    findings.add(measures.MODEL_SWITCHES, sample.row_means(model), stimuli_with_values(model), NO_GENERATIONS)
    if np.isnan(people).all() or np.isnan(model).all():
        return

    people_means = sample.by_stimulus(people)
    draws = np.array([sample.correlation(run, people_means, ranks=True) for run in model])
    findings.add(measures.SWITCHES_SPEARMAN, draws, stimuli_with_values(model + people_means[0]), NO_VARIATION)
    findings.tables["switches"] = pd.DataFrame(
        {"stimulus": sample.stimuli.index, "people": people_means[0], "model": mean_of_known(model)}
    )


def time_course(sample: Sample, findings: Findings) -> None:
    """Find whether a drawing resembles later generations as it goes on."""
    people_coverage(sample)  # raises if there are no drawings to follow
    nearest, mean_ious = _match_ink_to_generations(sample)
    if np.isnan(nearest).all():
        raise Unsupported("no drawing has timed strokes that share a dot with the model")

    def mean_over_trials(values: np.ndarray) -> np.ndarray:
        return np.array([sample.people_mean(run) for run in values])

    rows = []
    for moment, generations in zip(MOMENTS, nearest, strict=True):
        draws = mean_over_trials(generations)
        figures = estimate(draws, NOT_NEGATIVE, stimuli_with_values(generations)) | spread_over_runs(draws)
        rows.append({"moment": moment, **figures})
    findings.tables["time_course"] = pd.DataFrame(rows)
    findings.tables["time_course_iou"] = pd.DataFrame(
        {"moment": MOMENTS[row], "generation": number, "iou_dots": mean_ious[row, number]}
        for row, number in np.argwhere(~np.isnan(mean_ious))
    )

    early, late = np.split(nearest, 2)
    shifts = mean_of_known(late) - mean_of_known(early)
    why = "no drawing covers a dot in both halves"
    findings.add(measures.TIME_COURSE_SHIFT, mean_over_trials(shifts), stimuli_with_values(shifts), why)


def covered_over_time(strokes: tuple[Stroke, ...], dots: np.ndarray) -> np.ndarray:
    """bool (moments, dots): those covered by the ink on the screen at each moment, whether or not it stayed."""
    timed = [(stroke, stroke.times) for stroke in strokes if stroke.times is not None]
    start = min(times[0] for _, times in timed)
    end = max(stroke.erased_at or times[-1] for stroke, times in timed)
    # Counting back from the end makes the last moment exactly the end, with no rounding error.
    moments = end - (1 - MOMENTS) * (end - start)

    canvases = np.zeros((len(MOMENTS), CANVAS, CANVAS), np.uint8)
    for stroke, times in timed:
        # The first point is given twice, since OpenCV draws nothing for a line of one point.
        points = np.rint(np.concatenate([stroke.points[:1], stroke.points])).astype(np.int32)
        points_drawn = np.searchsorted(times, moments, "right")
        for canvas, now, count in zip(canvases, moments, points_drawn, strict=True):
            is_erased = stroke.erased_at is not None and stroke.erased_at <= now
            if count and not is_erased:
                cv2.polylines(canvas, [points[: count + 1]], False, 1)
    x, y = np.clip(dots[:, None] + COVERING_OFFSETS, 0, CANVAS - 1).T
    return canvases[:, y, x].max(axis=1) > 0


def _match_ink_to_generations(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Compare the ink at each moment of each drawing with the best candidate of each generation.

    Returns:
        The generation that the ink most resembles, as (moments, runs, people, stimuli), and the mean IOU(dots) over
        the trials, as (moments, generations).
    """
    drawings = sample.people("drawing")
    histories = sample.model("history")
    if not any(histories.flat):
        raise Unsupported(NO_GENERATIONS)
    longest = max(len(history) for history in histories.flat if history)
    nearest = np.full((len(MOMENTS), len(histories), *drawings.shape), np.nan)
    totals = np.zeros((len(MOMENTS), longest))
    counts = np.zeros((len(MOMENTS), longest))

    for place, name in enumerate(sample.stimuli.index):
        people = [person for person, drawing in enumerate(drawings[:, place]) if _is_timed(drawing)]
        if not people:
            continue
        dots = sample.study.stimuli.constellations[name].dots
        inked = np.array([covered_over_time(drawings[person, place], dots) for person in people])
        covers_a_dot = inked.any(axis=2)  # (people, moments)
        for run, history in enumerate(histories[:, place]):
            if not history:
                continue
            best_candidates = np.array([generation.coverage[0] for generation in history])
            ious = np.nan_to_num(iou(inked[:, :, None], best_candidates))  # (people, moments, generations)
            nearest[:, run, people, place] = np.where(ious.any(axis=2), ious.argmax(axis=2), np.nan).T
            # A search that ended early stays at its last generation.
            generations = np.minimum(np.arange(longest), len(history) - 1)
            totals += ious.sum(axis=0)[:, generations]
            counts += covers_a_dot.sum(axis=0)[:, None]
    return nearest, totals / np.where(counts > 0, counts, np.nan)


def _is_timed(drawing: object) -> bool:
    return isinstance(drawing, tuple) and bool(drawing) and all(stroke.times is not None for stroke in drawing)
