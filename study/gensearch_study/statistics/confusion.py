"""Confusion matrices, their correlation, and the two controls that show how much of it is mere accuracy."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gensearch_study.statistics.accuracy import scored
from gensearch_study.statistics.bootstrap import Sample, pearson
from gensearch_study.statistics.findings import NEEDS_TWO, Findings
from gensearch_study.trials import NO_ANSWER, OTHER


def confusion(sample: Sample, findings: Findings) -> None:
    scored(sample)
    classes = list(sample.study.classes)
    for side, table in (("people", sample.study.people), ("model", sample.study.model)):
        counts = pd.crosstab(table.truth, table.answer).reindex(index=classes, columns=[*classes, OTHER, NO_ANSWER])
        counts = counts.fillna(0).astype(int).rename_axis(index="(truth)", columns=None)
        findings.tables[f"confusion_{side}"] = counts.reset_index()

    truths = class_numbers(sample.stimuli.truth.to_numpy(), classes)
    answers = [class_numbers(grid, classes) for grid in (sample.people("answer"), sample.model("answer"))]
    # A cell that nobody uses is 0 on both sides and would be dropped, so only the others are counted.
    people, model, perfect = (
        np.where((grid >= 0) & (truths >= 0), truths * len(classes) + grid, -1) for grid in (*answers, truths)
    )
    cells = np.setdiff1d(np.vstack([people, model, perfect]), [-1])

    def counted(row: np.ndarray) -> np.ndarray:
        """(draws, cells)"""
        used = np.flatnonzero(row >= 0)
        marks = csr_array((np.ones(len(used)), (used, np.searchsorted(cells, row[used]))), (len(row), len(cells)))
        return sample.stimulus_weights @ marks

    weights = sample.person_weights.T[:, :, None]
    pooled = np.zeros((weights.shape[1], len(cells)))
    for weight, row in zip(weights, people, strict=True):
        pooled += weight * counted(row)
    runs, off = np.array([counted(row) for row in model]), cells // len(classes) != cells % len(classes)
    few = "fewer than three cells are in use, or their counts do not vary"
    findings.add("confusion_correlation", "Confusion correlation, model to people", _correlation(runs, pooled), few)
    title = "Confusion correlation, control: a perfect classifier"
    findings.add("confusion_correlation_perfect", title, _correlation(counted(perfect), pooled), few)
    title = "Confusion correlation, control: errors only"
    findings.add("confusion_correlation_off_diagonal", title, _correlation(runs[..., off], pooled[:, off]), few)
    each = [
        _correlation(own := counted(row), pooled - weight * own) for weight, row in zip(weights, people, strict=True)
    ]
    title, why = "Confusion correlation, person to others (ceiling)", NEEDS_TWO if len(people) < 2 else few
    findings.add("human_confusion_correlation", title, sample.over_people(np.array(each)), why)


def class_numbers(names: np.ndarray, classes: list[str]) -> np.ndarray:
    """Each name's place among the classes, or -1."""
    return pd.Index(classes, dtype=object).get_indexer(pd.Index(names.ravel(), dtype=object)).reshape(names.shape)


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pearson(a, b, (a > 0) | (b > 0))
