"""The page's tables, and the scores behind them."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.tables import mean, table
from benchmarks.experiments.plan import UNTRAINED, Results
from gensearch_study.baselines.trained import ResNet
from gensearch_study.baselines.zero_shot import ZeroShot
from gensearch_study.experiments.manipulations import EXPERIMENTS
from gensearch_study.experiments.running import Outcome
from gensearch_study.observers import Observer, Search
from gensearch_study.report.curves import score_grid
from gensearch_study.report.experiments import score_table

OTHERS = [name for name in EXPERIMENTS if name not in ("spacing", "detection", "gratings")]


def specialists(outcome: Outcome) -> list[ResNet]:
    """The ResNets that were trained on one of the experiment's own conditions, in the order of those."""
    trained = {each.lesson: each for each in outcome.trials if isinstance(each, ResNet)}
    return [trained[condition] for condition in outcome.sets if condition in trained]


def principals(outcome: Outcome) -> list[Observer]:
    """GenSearch, and the ResNet and pix2pix of level 11."""
    return list(outcome.trials)[:3]


def generalists(outcome: Outcome) -> list[Observer]:
    """The observers that were not trained for one of the experiment's other conditions."""
    others = [each for each in outcome.trials if isinstance(each, ZeroShot) or each.name == UNTRAINED]
    return principals(outcome) + others


def grid(outcome: Outcome, measure: str = "accuracy") -> pd.DataFrame:
    return score_grid(outcome.experiment, outcome.scores, measure)


def by_object(outcome: Outcome, observer: Observer, levels: list[str]) -> np.ndarray:
    """Each object's share of right answers in some conditions."""
    trials = outcome.trials[observer]
    return np.mean([trials.correct[trials.level == level].to_numpy() for level in levels], axis=0)


def percentages(heading: str, values: pd.DataFrame) -> str:
    return table(
        [heading, *values.columns], [[name, *(f"{100 * x:.0f}" for x in row)] for name, row in values.iterrows()]
    )


def observers(results: Results) -> str:
    names = {each.name: each for outcome in results.mnist.values() for each in outcome.trials}
    rows = [[name, each.details] for name, each in names.items()]
    fashion = results.levels["Fashion-MNIST"].trials
    rows += [[f"{each.name}, Fashion-MNIST", each.details] for each in fashion if not isinstance(each, Search)]
    return table(["Observer", "What it is, and what its training cost"], rows)


def by_level(results: Results) -> str:
    rows = []
    for measure, title, form in (("accuracy", "Accuracy", ".0%"), ("iou_dots", "IOU(dots)", ".2f")):
        for name, outcome in results.levels.items():
            values = grid(outcome, measure)
            shown = [each.name for each in generalists(outcome) if each.name in values.index]
            rows += [[f"{title}, {name}", who, *(format(value, form) for value in values.loc[who])] for who in shown]
    return table(["Measure", "Observer", *values.columns], rows)


def each_experiment(results: Results) -> str:
    return "\n\n".join(percentages(f"`{name}`", grid(results.mnist[name])) for name in OTHERS)


def contrasts(results: Results) -> str:
    rows = []
    for name in OTHERS:
        outcome = results.mnist[name]
        if arms := outcome.experiment.arms:
            levels = [[condition.level for condition in outcome.sets if condition.arm == arm] for arm in arms]
            shown = principals(outcome)
            gaps = (np.subtract(*(by_object(outcome, each, part) for part in levels)) for each in shown)
            rows.append([f"`{name}`: {arms[0]} minus {arms[1]}", *(mean(100 * gap, 0) for gap in gaps)])
    return table(["Points of accuracy", *(each.name for each in shown)], rows)


def detection(results: Results) -> str:
    shown = score_table(results.mnist["detection"].scores).rename(columns={"Condition": "Level"})
    shown[["Hits", "False alarms"]] = shown[["Hits", "False alarms"]].map(lambda text: text.split()[0])
    return table(shown.columns, shown.to_numpy())


def prediction(results: Results) -> str:
    rows = []
    for kind, each in results.predictions.items():
        (row,) = score_table(each.scores({each.reference: each.reference.observe(each.stimuli)})).to_dict("records")
        rows.append([f"`{kind}`", row["Trials"], row["d\N{PRIME}"]])
    return table(["Task", "Trials", "d\N{PRIME} of the solver's own confidence"], rows)
