"""How far a model's responses are from people's, as distributions.

Mean IOU would reward the most accurate solver, however erratic the people are. The energy distance,
2 d(model, person) - d(model, model) - d(person, person), is 0 on average only when both respond alike.
"""

import numpy as np

from gensearch_study.statistics.bootstrap import Sample, weighted_mean
from gensearch_study.statistics.confusion import class_numbers
from gensearch_study.statistics.overlap import Coverage, iou
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER


def energy_distances(study: Study) -> dict[str, float]:
    """For each stimulus. d is the mean of 1 - IOU(dots) and of whether the answers differ, as far as people gave them.

    Where only one person saw a stimulus, the last term is unknown and left out; it is the same for every model.
    """
    sample, options = Sample(study, 0, 0), [*study.classes, OTHER, NO_ANSWER]
    answers = class_numbers(np.vstack([sample.model("answer"), sample.people("answer")]), options)
    coverage = Coverage.of(np.vstack([sample.model("covered"), sample.people("covered")]), sample)
    runs, distances = study.model.observer.nunique(), {}
    for place, name in enumerate(sample.stimuli.index):
        said, dots = answers[:, place], coverage.dots[:, place]
        differing = (said[:, None] != said).astype(float)
        apart = np.nan_to_num(1 - iou(dots[:, None], dots))  # two empty drawings are alike
        parts = np.array([_energy(differing, said >= 0, runs), _energy(apart, coverage.drawn[:, place], runs)])
        distances[name] = float(weighted_mean(parts, np.ones(2)))
    return distances


def _energy(distances: np.ndarray, present: np.ndarray, runs: int) -> float:
    model, people = np.flatnonzero(present[:runs]), runs + np.flatnonzero(present[runs:])
    if not len(model) or not len(people):
        return np.nan
    within = (distances[np.ix_(side, side)].sum() / max(len(side) * (len(side) - 1), 1) for side in (model, people))
    return float(2 * distances[np.ix_(model, people)].mean() - sum(within))
