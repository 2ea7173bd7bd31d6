"""Every trial on the page, and its size."""

from dataclasses import replace

from benchmarks.accuracy.stimuli import DATASETS, LEVELS, Stimuli
from benchmarks.accuracy.trials import Trial
from gensearch import PRESETS

POPULATIONS = (50, 100, 250, 1_000)
FITNESSES = ("count", "chain", "likelihood")

PAPER = PRESETS["paper"].with_settings(pool=1)  # the pool is only reported, and classifying it takes time
# What the authors' code does for Fashion-MNIST, unlike their text.
CODE_FOR_FASHION = PAPER.with_settings(canny_low=100, canny_high=180, chain_reach=2, contour_penalty=3)


def paper_trials() -> dict[tuple, Trial]:
    """Each trial at its full size, by the key under which the page looks it up."""
    trials = {("paper38",): Trial(Stimuli("mnist", kind="paper38"), 38, PAPER)}
    for dataset in DATASETS:
        descent = PAPER.with_settings(method="gradient", rate_low=0.1 if dataset == "fashion" else 0.01)
        trials["paper", dataset] = Trial(Stimuli(dataset), 100, PAPER)
        trials["gradient", dataset] = Trial(Stimuli(dataset), 40, descent)
        for fitness in FITNESSES:
            trials["fitness", dataset, fitness] = Trial(Stimuli(dataset), 40, PAPER.with_settings(fitness=fitness))
    trials["code", "fashion"] = Trial(Stimuli("fashion"), 100, CODE_FOR_FASHION)
    for level in LEVELS:
        trials["paper level", level] = Trial(Stimuli("mnist", level), 40, PAPER)
    for population in POPULATIONS:
        trials["population", population] = Trial(Stimuli("mnist"), 100, PAPER.with_settings(population=population))
    return trials


def all_trials(quick: bool) -> dict[tuple, Trial]:
    """The quick mode takes every step of the full one, on a few constellations with searches cut short."""
    trials = paper_trials()
    return {key: _shortened(trial) for key, trial in trials.items()} if quick else trials


def _shortened(trial: Trial) -> Trial:
    spec = trial.spec.with_settings(
        population=max(trial.spec.population // 10, 2),
        generations=min(trial.spec.generations, 4),
        gradient_steps=40,
    )
    return replace(trial, count=8, spec=spec)
