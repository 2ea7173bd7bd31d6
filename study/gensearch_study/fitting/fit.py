"""A grid search for the solver's settings that respond most like the people, judged on stimuli that it did not use."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gensearch_core.api import ModelName, SolverApi
from gensearch_core.errors import InputError
from gensearch_core.spec import SearchSpec, checked_seed
from gensearch_study.fitting.distance import energy_distances
from gensearch_study.fitting.simulating import solve_all
from gensearch_study.fitting.starting import stand_in
from gensearch_study.importing.solved import solved_trials
from gensearch_study.statistics.bootstrap import Sample
from gensearch_study.statistics.compare import Comparison, compare
from gensearch_study.statistics.intervals import GENERAL, estimate
from gensearch_study.stimuli import Stimuli
from gensearch_study.study import Study
from gensearch_study.trials import trial_table

MAX_COMBINATIONS = 10_000
RESAMPLES = 1000
LEAST_STIMULI = 2  # to fit on, and to hold out
Grid = Mapping[str, Sequence[Any]]  # the values to try, by the setting's name


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` found.

    Attributes:
        settings: The best combination of the grid.
        spec: The whole search with those settings.
        grid: Each combination's `distance` on the fitting stimuli, the best first, with the `low` and `high` ends of
            its 95% interval. A `rival` cannot be told from the best.
        held_out: The distances of the fitted and the starting settings on the held-out stimuli, and their difference.
        comparison: Of the fitted settings with the people, on the held-out stimuli.
        fitting_stimuli: The names of the stimuli on which the settings were chosen.
        held_out_stimuli: The names of the others.
    """

    settings: dict[str, Any]
    spec: SearchSpec
    grid: pd.DataFrame
    held_out: pd.DataFrame
    comparison: Comparison
    fitting_stimuli: list[str]
    held_out_stimuli: list[str]


def combinations(grid: Grid, base: SearchSpec) -> list[dict[str, Any]]:
    """Every combination of the grid's values.

    Raises:
        InputError: If there are none or too many, or one is not a valid change of `base`.
    """
    if not 0 < math.prod(map(len, grid.values())) <= MAX_COMBINATIONS:
        raise InputError(f"grid: must have from 1 to {MAX_COMBINATIONS:,} combinations")
    found = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    for settings in found:
        base.with_settings(**settings)  # a bad value fails now, and not after the others have run
    return found


def fit(
    study: Study,
    solver: SolverApi,
    model: ModelName,
    grid: Grid | None = None,
    base: SearchSpec | None = None,
    *,
    runs: int = 3,
    held_out: float = 0.5,
    seed: int = 0,
    progress: Callable[[int], None] = lambda done: None,
) -> Fit:
    """Find the settings under which the solver responds most like the people.

    Args:
        study: It needs only its people and its stimuli.
        solver: A Solver or a Client.
        model: The model to search with.
        grid: The values to try for each setting. By default they are the usual ones for the model's kind.
        base: The search that each combination changes. By default it is the one that simulated participants use:
            for a generator, the default search without the warm start and the recogniser.
        runs: With how many seeds each combination is run.
        held_out: The share of the stimuli that is kept back to judge the best combination.
        seed: Chooses those stimuli and the resamples, and is the first run's seed.
        progress: Is told how many combinations are done.

    Returns:
        The best settings, and how well they and the others match.

    Raises:
        InputError: If an argument is out of range, the people gave nothing to fit to, or the model has classes that
            the study lacks.
    """
    if runs < 2:
        raise InputError(f"runs: must be at least 2, to see how much the model varies; got {runs}")
    if study.people.answer.isna().all() and study.people.covered.isna().all():
        raise InputError("people: have neither answers nor drawings to fit to")
    fitting_stimuli, held_out_stimuli = _split(study, held_out, checked_seed(seed))
    searcher = stand_in(solver, model, base)
    base = base or searcher.search()
    # Stating the generations turns off early stopping, which only some combinations would otherwise have.
    base = base.with_settings(generations=base.generations)
    tried = combinations(grid or searcher.usual_grid(base), base)
    for settings in tried:  # an empty set is refused if the model cannot follow them
        list(solver.solve_set([], model, preset=base, **settings))

    def with_model(spec: SearchSpec, names: list[str]) -> Study:
        return _solved_study(study, names, solver, model, spec, range(seed, seed + runs))

    # Choose the best combination on the fitting stimuli.
    distances = []
    for done, settings in enumerate(tried, 1):
        distances.append(_mean_distance(with_model(base.with_settings(**settings), fitting_stimuli), seed))
        progress(done)
    best = int(np.argmin([draws[0] for draws in distances]))
    best_spec = base.with_settings(**tried[best])
    grid_table = _grid_table(tried, distances, best, len(fitting_stimuli))

    # Judge it on the held-out stimuli, beside the starting settings.
    held_out_study = with_model(best_spec, held_out_stimuli)
    fitted = _mean_distance(held_out_study, seed)
    starting = _mean_distance(with_model(base, held_out_stimuli), seed)
    judged = {"fitted": fitted, "starting": starting, "fitted minus starting": fitted - starting}
    held_out_table = pd.DataFrame(
        {"settings": name, **_with_interval(draws, len(held_out_stimuli))} for name, draws in judged.items()
    )

    chosen = ", ".join(f"{name} = {value}" for name, value in tried[best].items())
    remark = (
        f"Its settings ({chosen}) were chosen from {len(tried)} combinations on {len(fitting_stimuli)} other stimuli, "
        "by the energy distance between its responses and the participants'. On the held-out stimuli that distance "
        f"was {fitted[0]:.3f}, against {starting[0]:.3f} for the starting settings."
    )
    comparison = compare(replace(held_out_study, remarks=(remark,)), seed=seed)
    tables = comparison.tables | {"fit_grid": grid_table, "fit_held_out": held_out_table}
    return Fit(
        settings=tried[best],
        spec=best_spec,
        grid=grid_table,
        held_out=held_out_table,
        comparison=replace(comparison, tables=tables),
        fitting_stimuli=fitting_stimuli,
        held_out_stimuli=held_out_stimuli,
    )


def _split(study: Study, share: float, seed: int) -> tuple[list[str], list[str]]:
    """The names of the stimuli to fit on, and of those to hold out."""
    names = sorted(set(study.people.stimulus) & set(study.stimuli.constellations))
    count = round(len(names) * share) if 0 < share < 1 else 0
    if not LEAST_STIMULI <= count <= len(names) - LEAST_STIMULI:
        raise InputError(
            f"held_out: a share of {share} of {len(names)} stimuli must leave at least {LEAST_STIMULI} on each side"
        )
    shuffled = np.random.default_rng(seed).permutation(names).tolist()
    return sorted(shuffled[count:]), sorted(shuffled[:count])


def _solved_study(
    study: Study, names: list[str], solver: SolverApi, model: ModelName, spec: SearchSpec, seeds: range
) -> Study:
    """The study on the named stimuli alone, with one run of this search for each seed as its model."""
    shown = Stimuli({name: study.stimuli.constellations[name] for name in names})
    runs = {f"seed {seed}": list(solve_all(solver, shown, model, spec, seed)) for seed in seeds}
    trials = trial_table(trial for run, solutions in runs.items() for trial in solved_trials(run, solutions))
    if unknown := set(trials.answer) - set(study.classes):
        raise InputError(f"classes: the model answers {min(unknown)}, which the study lacks; use the model's classes")

    people = study.people[study.people.stimulus.isin(names)]
    truths = dict(zip(people.stimulus, people.truth, strict=True))
    trials["truth"] = trials.stimulus.map(truths)
    trials["correct"] = (trials.answer == trials.truth).astype(float).where(trials.truth.notna())
    return replace(study, people=people, model=trials, runs=runs)


def _mean_distance(study: Study, seed: int) -> np.ndarray:
    """(draws,): the mean over the stimuli. One seed resamples them alike for every combination."""
    by_stimulus = np.array([list(energy_distances(study).values())])
    return Sample(study, RESAMPLES, seed).row_means(by_stimulus)[0]


def _grid_table(tried: list[dict[str, Any]], distances: list[np.ndarray], best: int, stimuli: int) -> pd.DataFrame:
    rows = []
    for settings, draws in zip(tried, distances, strict=True):
        is_clearly_worse = _with_interval(draws - distances[best], stimuli)["low"] > 0
        rows.append({**settings, **_with_interval(draws, stimuli), "rival": not is_clearly_worse})
    return pd.DataFrame(rows).sort_values("distance", kind="stable", ignore_index=True)


def _with_interval(draws: np.ndarray, stimuli: int) -> dict[str, float]:
    found = estimate(draws, GENERAL, stimuli)
    return {"distance": found["value"], "low": found["low"], "high": found["high"]}
