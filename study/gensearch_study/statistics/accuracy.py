"""Who is right how often, and whether they are wrong on the same stimuli."""

import numpy as np
import pandas as pd

from gensearch_study.statistics.bootstrap import Sample, Unsupported, estimate, ratio
from gensearch_study.statistics.findings import NEEDS_TWO, Findings


def scored(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    people, model = sample.people("correct"), sample.model("correct")
    if np.isnan(people).all():
        raise Unsupported("no true class is known" if sample.stimuli.truth.isna().all() else "there are no answers")
    return people, model


def accuracy(sample: Sample, findings: Findings) -> None:
    people, model = scored(sample)
    findings.add("human_accuracy", "Accuracy, people", sample.people_mean(people), "there are no answers")
    findings.add("model_accuracy", "Accuracy, model", sample.row_means(model), "the model gives no answers")
    levels = sample.stimuli.level.dropna().unique()
    levels = sorted(levels, key=lambda level: (np.nan_to_num(pd.to_numeric(level, errors="coerce")), level))
    if not levels:
        findings.left_out["Accuracy by level"] = "no level is known; add a level column, or give --stimuli"
    for by, column, groups in (("level", "level", levels), ("class", "truth", sample.study.classes)):
        rows = []
        for group in groups:
            if (inside := (sample.stimuli[column] == group).to_numpy()).any():
                for side, grid, mean in (("people", people, sample.people_mean), ("model", model, sample.row_means)):
                    values = np.where(inside, grid, np.nan)
                    trials = int((~np.isnan(values)).sum())
                    rows.append({by: group, "side": side, "trials": trials, **estimate(mean(values))})
        if rows:
            findings.tables[f"accuracy_by_{by}"] = pd.DataFrame(rows)


def error_consistency(sample: Sample, findings: Findings) -> None:
    people, model = scored(sample)
    weights = sample.stimulus_weights
    with_model = np.array([kappa(run, people, weights) for run in model])
    undefined = "kappa is undefined when both sides are always right, or always wrong"
    draws = np.array([sample.over_people(run) for run in with_model])
    findings.add("error_consistency", "Error consistency, model to people", draws, undefined)
    between = sample.over_pairs(lambda person: kappa(people[person], people[person + 1 :], weights))
    title = "Error consistency, people to each other (ceiling)"
    findings.add("human_error_consistency", title, between, NEEDS_TWO if len(people) < 2 else undefined)
    findings.tables["participants"] = pd.DataFrame(
        {"participant": name, "trials": int((~np.isnan(people[row])).sum()), "accuracy": right}
        | {f"kappa_{key}".removesuffix("_value"): value for key, value in estimate(with_model[:, row]).items()}
        for row, (name, right) in enumerate(
            zip(sorted(sample.study.people.observer.unique()), sample.row_means(people)[:, 0], strict=True)
        )
    )


def kappa(one: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(others, draws): Cohen's kappa on right and wrong, over the stimuli that each pair shares."""
    shared = ~np.isnan(one + others)
    count = shared @ weights.T
    observed, p1, p2 = (ratio((part & shared) @ weights.T, count) for part in (one == others, one == 1, others == 1))
    expected = p1 * p2 + (1 - p1) * (1 - p2)
    return ratio(observed - expected, 1 - expected)
