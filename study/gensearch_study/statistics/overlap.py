"""IOU(dots) and IOU(mistakes), for every pair of observers at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gensearch_study.statistics import measures
from gensearch_study.statistics.bootstrap import Sample, mean_of_known, ratio, stimuli_with_values
from gensearch_study.statistics.findings import NEEDS_TWO, Findings, Unsupported
from gensearch_study.statistics.intervals import estimate, spread_over_runs
from gensearch_study.statistics.measures import Measure

NO_TRUE_DOTS = "the true dots are not known"
NO_MODEL_DRAWINGS = "the model has no drawings"


@dataclass(frozen=True)
class Coverage:
    """Which dots each observer's drawing of each stimulus covers. Indexing selects observers."""

    dots: np.ndarray  # bool (observers, stimuli, most dots)
    drawn: np.ndarray  # bool (observers, stimuli)

    @classmethod
    def of(cls, grid: np.ndarray, sample: Sample) -> "Coverage":
        """From a grid of observers by stimuli, whose cells hold the indices of the covered dots, or None."""
        most_dots = max((len(item.dots) for item in sample.study.stimuli.constellations.values()), default=0)
        dots = np.zeros((*grid.shape, most_dots), bool)
        drawn = np.zeros(grid.shape, bool)
        for place, indices in np.ndenumerate(grid):
            if indices is not None:
                dots[place][indices] = True
                drawn[place] = True
        return cls(dots, drawn)

    def __len__(self) -> int:
        return len(self.dots)

    def __getitem__(self, observers: int | slice) -> "Coverage":
        return Coverage(self.dots[observers], self.drawn[observers])

    def without(self, truth: "Coverage") -> "Coverage":
        """Only the noise dots, and only of the stimuli whose true dots are known."""
        return Coverage(self.dots & ~truth.dots, self.drawn & truth.drawn)

    def iou(self, other: "Coverage") -> np.ndarray:
        """(observers, stimuli). It is NaN where either did not draw, or neither covers a dot."""
        return np.where(self.drawn & other.drawn, iou(self.dots, other.dots), np.nan)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of boolean arrays, over their last axis. It is NaN where both are empty."""
    return ratio(np.count_nonzero(first & second, axis=-1), np.count_nonzero(first | second, axis=-1))


def people_coverage(sample: Sample) -> Coverage:
    """The dots that the people's drawings cover.

    Raises:
        Unsupported: If they have no drawings, or the stimuli's dots are not known.
    """
    people = Coverage.of(sample.people("covered"), sample)
    if people.drawn.any():
        return people
    if sample.study.people.drawing.notna().any():
        raise Unsupported("the dots are not known; give --stimuli")
    raise Unsupported("the people's data has no drawings")


def overlap(sample: Sample, findings: Findings) -> None:
    """Find how far the drawings cover the same dots: each other's, the true ones, and the same noise dots."""
    people = people_coverage(sample)
    model = Coverage.of(sample.model("covered"), sample)
    truth = _true_coverage(sample)

    def add_agreement(measure: Measure, ceiling: Measure, people: Coverage, model: Coverage, why: str) -> np.ndarray:
        """Record a measure and its ceiling, and return the measure's value for each stimulus."""
        ious = _model_to_people(model, people)
        only_people_drew = people.drawn.any() and not model.drawn.any()
        why_no_value = NO_MODEL_DRAWINGS if only_people_drew else why
        findings.add(measure, _mean_iou(ious, sample), stimuli_with_values(ious), why_no_value)

        pairs = sample.over_pairs(lambda person: sample.row_means(people[person].iou(people[person + 1 :])))
        has_a_pair = (people.drawn.sum(axis=0) >= 2) & people.dots.any(axis=(0, 2))
        findings.add(ceiling, pairs, int(has_a_pair.sum()), NEEDS_TWO if len(people) < 2 else why)
        return mean_of_known(ious.reshape(-1, len(sample.stimuli)))

    why = "no two drawings of one stimulus cover a dot"
    of_dots = add_agreement(measures.IOU_DOTS, measures.IOU_DOTS_CEILING, people, model, why)
    findings.add_gap(measures.IOU_DOTS_GAP)

    ious = people.iou(truth)
    draws = sample.over_people(sample.row_means(ious))
    findings.add(measures.HUMAN_IOU_TRUTH, draws, stimuli_with_values(ious), NO_TRUE_DOTS)
    ious = model.iou(truth)
    why = NO_MODEL_DRAWINGS if truth.drawn.any() else NO_TRUE_DOTS
    findings.add(measures.MODEL_IOU_TRUTH, sample.row_means(ious), stimuli_with_values(ious), why)

    why = "no drawing covers a noise dot" if truth.drawn.any() else NO_TRUE_DOTS
    of_mistakes = add_agreement(
        measures.IOU_MISTAKES, measures.IOU_MISTAKES_CEILING, people.without(truth), model.without(truth), why
    )
    findings.tables["iou_by_stimulus"] = pd.DataFrame(
        {"stimulus": sample.stimuli.index, "iou_dots": of_dots, "iou_mistakes": of_mistakes}
    )
    if rows := _by_generation(sample, people):
        findings.tables["iou_by_generation"] = pd.DataFrame(rows)


def _true_coverage(sample: Sample) -> Coverage:
    """The objects' own dots, as if one observer had drawn them."""
    true_dots = np.full((1, len(sample.stimuli)), None)
    for place, name in enumerate(sample.stimuli.index):
        if stimulus := sample.study.stimuli.constellations.get(name):
            true_dots[0, place] = stimulus.true_dots
    return Coverage.of(true_dots, sample)


def _model_to_people(model: Coverage, people: Coverage) -> np.ndarray:
    """(runs, people, stimuli) IOUs."""
    return np.array([model[run].iou(people) for run in range(len(model))])


def _mean_iou(ious: np.ndarray, sample: Sample) -> np.ndarray:
    """(runs, draws): the mean over the stimuli, and then over the people."""
    return np.array([sample.over_people(sample.row_means(run)) for run in ious])


def _by_generation(sample: Sample, people: Coverage) -> list[dict[str, float]]:
    """For each generation, the IOU(dots) of its best candidate with the people's final drawings."""
    histories = sample.model("history")
    final_drawings = sample.model("covered")
    longest = max((len(history) for history in histories.flat if history), default=0)
    rows = []
    for number in range(longest):
        # From its last generation on, a search is represented by its answer's drawing.
        covered = final_drawings.copy()
        for place, history in np.ndenumerate(histories):
            if history and number < len(history) - 1:
                covered[place] = np.flatnonzero(history[number].coverage[0])
        ious = _model_to_people(Coverage.of(covered, sample), people)
        draws = _mean_iou(ious, sample)
        figures = estimate(draws, measures.IOU_DOTS.rule, stimuli_with_values(ious)) | spread_over_runs(draws)
        rows.append({"generation": number, **figures})
    return rows
