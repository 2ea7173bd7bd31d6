"""Who is right how often, and whether they are wrong on the same stimuli."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gensearch_study.statistics import measures
from gensearch_study.statistics.bootstrap import Sample, ratio, stimuli_with_values
from gensearch_study.statistics.findings import NEEDS_TWO, Findings, Unsupported
from gensearch_study.statistics.intervals import SHARE, estimate, spread_over_runs

KAPPA_PSEUDO_COUNT = 0.25  # of a trial in each of the four cells, so one trial in all


def right_and_wrong(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The people's grid and the model's, with 1 for a right answer and 0 for a wrong one.

    Raises:
        Unsupported: If no answer of the people's can be scored.
    """
    people = sample.people("correct")
    if np.isnan(people).all():
        raise Unsupported("no true class is known" if sample.stimuli.truth.isna().all() else "there are no answers")
    return people, sample.model("correct")


def accuracy(sample: Sample, findings: Findings) -> None:
    """Find each side's accuracy: in all, by level and by class."""
    people, model = right_and_wrong(sample)
    people_draws = sample.people_mean(people)
    model_draws = sample.row_means(model)
    findings.add(measures.HUMAN_ACCURACY, people_draws, stimuli_with_values(people), "there are no answers")
    findings.add(measures.MODEL_ACCURACY, model_draws, stimuli_with_values(model), "the model gives no answers")
    findings.add_gap(measures.ACCURACY_GAP)

    if levels := sorted(sample.stimuli.level.dropna().unique(), key=_level_order):
        findings.tables["accuracy_by_level"] = _accuracy_by_group(sample, "level", sample.stimuli.level, levels)
    else:
        findings.left_out["Accuracy by level"] = "no level is known; add a level column, or give --stimuli"

    truths = set(sample.stimuli.truth)
    if shown_classes := [name for name in sample.study.classes if name in truths]:
        findings.tables["accuracy_by_class"] = _accuracy_by_group(sample, "class", sample.stimuli.truth, shown_classes)


def error_consistency(sample: Sample, findings: Findings) -> None:
    """Find how far the model errs where each person does, and how far the people do so among themselves."""
    people, model = right_and_wrong(sample)
    stimuli = stimuli_with_values(people)
    undefined = "kappa is undefined when both sides are always right, or always wrong"

    with_model = np.array([kappa(run, people, sample) for run in model])  # (runs, people, draws)
    draws = np.array([sample.over_people(run) for run in with_model])
    findings.add(measures.CONSISTENCY, draws, stimuli, undefined)

    ceiling = sample.over_pairs(lambda person: kappa(people[person], people[person + 1 :], sample))
    findings.add(measures.CONSISTENCY_CEILING, ceiling, stimuli, NEEDS_TWO if len(people) < 2 else undefined)
    findings.add_gap(measures.CONSISTENCY_GAP)
    findings.tables["participants"] = _participants(sample, people, with_model)


def kappa(one: np.ndarray, others: np.ndarray, sample: Sample) -> np.ndarray:
    """(others, draws): Cohen's kappa on right and wrong, over the stimuli that each pair shares.

    Args:
        one: (stimuli,) of one observer, with 1 for right, 0 for wrong and NaN for a stimulus that was not answered.
        others: (others, stimuli), likewise.
        sample: Gives the resamples.
    """
    outcomes = ((1, 1), (1, 0), (0, 1), (0, 0))
    counts = np.array([((one == mine) & (others == theirs)) @ sample.stimulus_weights.T for mine, theirs in outcomes])
    is_defined = ~np.isnan(_kappa_of_counts(counts[:, :, :1]))
    counts += sample.pseudo_counts(len(outcomes), KAPPA_PSEUDO_COUNT)[:, None]
    # A pair that has no kappa in the data must not get one from the pseudo-counts alone.
    return np.where(is_defined, _kappa_of_counts(counts), np.nan)


def _kappa_of_counts(counts: np.ndarray) -> np.ndarray:
    both_right, only_first_right, only_second_right, both_wrong = ratio(counts, counts.sum(axis=0))
    first_right = both_right + only_first_right
    second_right = both_right + only_second_right
    observed = both_right + both_wrong
    expected = first_right * second_right + (1 - first_right) * (1 - second_right)
    return ratio(observed - expected, 1 - expected)


def _level_order(level: str) -> tuple[float, str]:
    """Levels that are numbers sort as numbers, and the others by their text."""
    return np.nan_to_num(pd.to_numeric(level, errors="coerce")), level


def _accuracy_by_group(sample: Sample, heading: str, group_of: pd.Series, groups: Iterable[str]) -> pd.DataFrame:
    """A row for each group and side. `group_of` gives each stimulus's group."""
    people, model = right_and_wrong(sample)
    rows = []
    for group in groups:
        is_inside = (group_of == group).to_numpy()
        for side, grid, mean in (("people", people, sample.people_mean), ("model", model, sample.row_means)):
            scores = np.where(is_inside, grid, np.nan)
            draws = mean(scores)
            stimuli = stimuli_with_values(scores)
            counts = {"trials": int((~np.isnan(scores)).sum()), "stimuli": stimuli}
            figures = estimate(draws, SHARE, stimuli) | spread_over_runs(draws)
            rows.append({heading: group, "side": side, **counts, **figures})
    return pd.DataFrame(rows)


def _participants(sample: Sample, people: np.ndarray, with_model: np.ndarray) -> pd.DataFrame:
    """A row for each person, with their accuracy and their error consistency with the model."""
    names = sorted(sample.study.people.observer.unique())
    accuracies = sample.row_means(people)[:, 0]
    rows = []
    for person, name in enumerate(names):
        trials = stimuli_with_values(people[person])
        draws = with_model[:, person]
        figures = estimate(draws, measures.CONSISTENCY.rule, trials) | spread_over_runs(draws)
        row = {"participant": name, "trials": trials, "accuracy": accuracies[person], "kappa": figures.pop("value")}
        rows.append(row | {f"kappa_{key}": figure for key, figure in figures.items()})
    return pd.DataFrame(rows)
