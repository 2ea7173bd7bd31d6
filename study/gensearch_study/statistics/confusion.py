"""Confusion matrices, their correlation, and the two controls that show how much of it is mere accuracy."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gensearch_study.statistics import measures
from gensearch_study.statistics.accuracy import right_and_wrong
from gensearch_study.statistics.bootstrap import Sample, pearson, stimuli_with_values
from gensearch_study.statistics.findings import NEEDS_TWO, Findings
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER

MOST_CLASSES_IN_FULL = 30  # with more, a matrix has only the classes that were shown or answered
NO_CELL = -1
TOO_FEW_CELLS = "fewer than three cells are in use, or their counts do not vary"


def confusion(sample: Sample, findings: Findings) -> None:
    """Find both sides' confusion matrices, and how they correlate."""
    people_scores, _ = right_and_wrong(sample)
    stimuli = stimuli_with_values(people_scores)
    findings.tables |= _matrices(sample.study)

    # Only the cells that someone used are counted. The others are empty on both sides, and so would be dropped.
    people_cells = _cells_of(sample.people("answer"), sample)
    model_cells = _cells_of(sample.model("answer"), sample)
    perfect_cells = _cells_of(sample.stimuli.truth.to_numpy(), sample)
    used_cells = np.setdiff1d(np.vstack([people_cells, model_cells, perfect_cells]), [NO_CELL])
    true_class, answered_class = np.divmod(used_cells, len(sample.study.classes))
    is_error = true_class != answered_class

    def counts_of(cells: np.ndarray) -> np.ndarray:
        """(draws, used cells): one observer's confusion counts."""
        answered = np.flatnonzero(cells != NO_CELL)
        columns = np.searchsorted(used_cells, cells[answered])
        marks = csr_array((np.ones(len(answered)), (answered, columns)), (len(cells), len(used_cells)))
        return sample.stimulus_weights @ marks

    person_weights = sample.person_weights.T[:, :, None]  # (people, draws, 1)
    pooled = np.zeros((1 + sample.resamples, len(used_cells)))
    for weight, cells in zip(person_weights, people_cells, strict=True):
        pooled += weight * counts_of(cells)
    runs = np.array([counts_of(cells) for cells in model_cells])

    findings.add(measures.CONFUSION, _correlation(runs, pooled), stimuli, TOO_FEW_CELLS)
    findings.add(measures.CONFUSION_PERFECT, _correlation(counts_of(perfect_cells), pooled), stimuli, TOO_FEW_CELLS)
    of_errors = _correlation(runs[..., is_error], pooled[:, is_error])
    findings.add(measures.CONFUSION_OF_ERRORS, of_errors, stimuli, TOO_FEW_CELLS)

    against_the_rest = []
    for weight, cells in zip(person_weights, people_cells, strict=True):
        own = counts_of(cells)
        against_the_rest.append(_correlation(own, pooled - weight * own))
    ceiling = sample.over_people(np.array(against_the_rest))
    findings.add(measures.CONFUSION_CEILING, ceiling, stimuli, NEEDS_TWO if len(people_cells) < 2 else TOO_FEW_CELLS)


def class_numbers(names: np.ndarray, classes: list[str]) -> np.ndarray:
    """Each name's place among the classes, or -1 if it is none of them."""
    places = pd.Index(classes, dtype=object).get_indexer(pd.Index(names.ravel(), dtype=object))
    return places.reshape(names.shape)


def _matrices(study: Study) -> dict[str, pd.DataFrame]:
    """Both sides' counts, with the same rows of true classes and the same columns of answers."""
    rows = list(study.classes)
    columns = list(study.classes)
    if len(study.classes) > MOST_CLASSES_IN_FULL:
        shown = set(study.people.truth)
        only_answered = {*study.people.answer, *study.model.answer} - shown
        rows = [name for name in study.classes if name in shown]
        # The shown classes come first, so that right answers still lie on the diagonal.
        columns = rows + [name for name in study.classes if name in only_answered]

    matrices = {}
    for side, trials in (("people", study.people), ("model", study.model)):
        counts = pd.crosstab(trials.truth, trials.answer).reindex(index=rows, columns=[*columns, OTHER, NO_ANSWER])
        counts = counts.fillna(0).astype(int).rename_axis(index="(truth)", columns=None)
        matrices[f"confusion_{side}"] = counts.reset_index()
    return matrices


def _cells_of(answers: np.ndarray, sample: Sample) -> np.ndarray:
    """The cell that each answer falls in, numbered row by row. The last axis of `answers` is the stimuli."""
    classes = list(sample.study.classes)
    rows = class_numbers(sample.stimuli.truth.to_numpy(), classes)
    columns = class_numbers(answers, classes)
    return np.where((rows >= 0) & (columns >= 0), rows * len(classes) + columns, NO_CELL)


def _correlation(counts: np.ndarray, other_counts: np.ndarray) -> np.ndarray:
    is_used = (counts > 0) | (other_counts > 0)
    return pearson(counts, other_counts, is_used)
