"""How far a model's responses are from people's, as distributions.

Mean IOU would reward the most accurate solver, however erratic the people are. The energy distance,
2 d(model, person) - d(model, model) - d(person, person), is 0 on average only when both respond alike.
"""

import numpy as np

from gensearch_study.statistics.bootstrap import Sample, mean_of_known
from gensearch_study.statistics.confusion import class_numbers
from gensearch_study.statistics.overlap import Coverage, iou
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER


def energy_distances(study: Study) -> dict[str, float]:
    """The energy distance between the model's runs and the people, for each stimulus by name.

    It is the mean of two distances, as far as people gave both: one where d is whether two answers differ, and one
    where d is 1 - IOU(dots). Where only one person saw a stimulus, d(person, person) is unknown and left out; it
    would be the same for every model.
    """
    sample = Sample(study, resamples=0, seed=0)
    runs = study.model.observer.nunique()
    # In these grids, the model's runs are the first observers, and the people follow.
    options = [*study.classes, OTHER, NO_ANSWER]
    all_answers = class_numbers(np.vstack([sample.model("answer"), sample.people("answer")]), options)
    coverage = Coverage.of(np.vstack([sample.model("covered"), sample.people("covered")]), sample)

    distances = {}
    for place, name in enumerate(sample.stimuli.index):
        answers = all_answers[:, place]
        answers_differ = (answers[:, None] != answers).astype(float)
        of_answers = _energy(answers_differ, answers >= 0, runs)

        dots = coverage.dots[:, place]
        drawings_differ = np.nan_to_num(1 - iou(dots[:, None], dots))  # two empty drawings are alike
        of_drawings = _energy(drawings_differ, coverage.drawn[:, place], runs)
        distances[name] = float(mean_of_known(np.array([of_answers, of_drawings])))
    return distances


def _energy(distances: np.ndarray, responded: np.ndarray, runs: int) -> float:
    """From (observers, observers) distances, of which only those between observers who responded count."""
    model = np.flatnonzero(responded[:runs])
    people = runs + np.flatnonzero(responded[runs:])
    if not len(model) or not len(people):
        return np.nan

    def within(side: np.ndarray) -> float:
        ordered_pairs = len(side) * (len(side) - 1)
        return float(distances[np.ix_(side, side)].sum() / max(ordered_pairs, 1))

    between = distances[np.ix_(model, people)].mean()
    return float(2 * between - (within(model) + within(people)))
