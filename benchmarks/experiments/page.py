"""Fills in page.md and tables.md. A sentence whose truth depends on a measurement is chosen by that measurement."""

from dataclasses import asdict
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd

from benchmarks.accuracy.tables import table
from benchmarks.experiments import tables
from benchmarks.experiments.plan import ADAPTED, SEED, UNTRAINED, Results
from gensearch_core.statistics import wilson_interval
from gensearch_study.experiments.running import Outcome

EXCELLENT = 0.9  # an accuracy
BRITTLE = 0.3  # a loss away from the training level
STEEP = 0.2  # a fall between levels
FAILING = 0.5
GRATINGS_AIM = 0.8


def page(template_name: str, results: Results, **details: object) -> str:
    parts = {
        "hardware": results.hardware,
        "margin": _widest_margin(results.budget.objects),
        "level_margin": _widest_margin(results.budget.level_objects),
        "seed": SEED,
        "observers": tables.observers(results),
        "by_level": tables.by_level(results),
        "claims": "\n\n".join(_claim(name, outcome) for name, outcome in results.levels.items()),
        "failures": _failures(results),
        "each_experiment": tables.each_experiment(results),
        "contrasts": tables.contrasts(results),
        "detection": tables.detection(results),
        "gratings": tables.percentages("Period", tables.grid(results.mnist["gratings"])),
        "gratings_verdict": _gratings(results.mnist["gratings"]),
        "plain": tables.percentages("Control", tables.grid(results.mnist["plain"])),
        "prediction": tables.prediction(results),
    }
    template = Template(Path(__file__).with_name(template_name).read_text())
    return template.substitute(parts | asdict(results.budget) | details)


def _widest_margin(count: int) -> int:
    """Half of the 95% interval of an accuracy of 50%, in points."""
    low, high = wilson_interval(count // 2, count)
    return round(100 * (high - low) / 2)


def _verdict(holds: np.ndarray, levels: pd.Index) -> str:
    if holds.all():
        return "**yes**"
    return f"**only when trained at level {' or '.join(levels[holds])}**" if holds.any() else "**no**"


def _span(values: np.ndarray) -> str:
    return f"{values.min():.0%} to {values.max():.0%}"


def _claim(dataset: str, outcome: Outcome) -> str:
    values = tables.grid(outcome)
    matrix = values.loc[[each.name for each in tables.specialists(outcome)]].to_numpy()
    own = matrix.diagonal()
    search = values.loc["GenSearch"].to_numpy()
    levels = values.columns
    losses = own[:, None] - matrix
    sparser = np.triu(losses).max(axis=1)
    denser = np.tril(losses).max(axis=1)
    rows = [
        ["ResNet-18 is excellent at its level", _verdict(own >= EXCELLENT, levels), _span(own)],
        ["It is brittle on sparser dots", _verdict(sparser >= BRITTLE, levels), _loss(sparser)],
        ["It is brittle on denser dots", _verdict(denser >= BRITTLE, levels), _loss(denser)],
        ["GenSearch declines smoothly", *_decline(search)],
        ["So does the untrained GenSearch", *_decline(values.loc[UNTRAINED].to_numpy())],
    ]
    return (
        f"{table([dataset, 'Holds', 'Measured'], rows)}\n\n"
        f"On {dataset}, the network trained at a level scores above GenSearch at {(own > search).sum()} of {len(own)} "
        f"levels, and the two are never more than {100 * np.abs(own - search).max():.0f} points apart."
    )


def _decline(accuracies: np.ndarray) -> list[str]:
    """Whether accuracies at rising levels decline smoothly, and how they do."""
    fall = -np.diff(accuracies).min()
    holds = "**yes**" if fall <= STEEP else "**no**"
    return [holds, f"{accuracies[0]:.0%} to {accuracies[-1]:.0%}, by at most {100 * fall:.0f} points a step"]


def _loss(losses: np.ndarray) -> str:
    return f"loses up to {100 * losses.max():.0f} points"


def _failures(results: Results) -> str:
    rows = []
    for name in tables.OTHERS:
        outcome = results.mnist[name]
        values = tables.grid(outcome).loc[[each.name for each in tables.principals(outcome)]]
        failed = values.columns[values.iloc[0] < FAILING]
        rows += [[f"`{name}`: {level}", *(f"{value:.0%}" for value in values[level])] for level in failed]
    return table(["Condition", *values.index], rows)


def _gratings(outcome: Outcome) -> str:
    values = tables.grid(outcome)
    search = values.loc[ADAPTED]
    classifier = values.loc["Plain classifier"]
    missed = ", ".join(search.index[search < GRATINGS_AIM])
    return (
        f"GenSearch, set for gratings, gets {_span(search)} right, "
        f"and the classifier of plain digits {_span(classifier)}."
    ) + (f" GenSearch is below {GRATINGS_AIM:.0%} for: {missed}." if missed else "")
