"""Every trial on the page, and its size."""

from benchmarks.accuracy.stimuli import DATASETS, LEVELS, Stimuli
from benchmarks.accuracy.trials import Trial
from gensearch import PRESETS
from gensearch_study.experiments.manipulations import EXPERIMENTS

SETS = {"level 11": (11, "drawn"), "level 17": (17, "drawn"), "level 11, posed": (11, "posed")}
MANIPULATIONS = [each for name, each in EXPERIMENTS.items() if name not in ("spacing", "shortcut", "detection")]

DEFAULT = PRESETS["default"]
# What the default is compared with, by its title on the page, and on how many of each set.
VARIANTS = {
    "`settle=off`": (DEFAULT.with_settings(settle="off"), 50),
    "`pose=fixed`": (DEFAULT.with_settings(pose="fixed"), 100),
    "`recogniser=off`": (DEFAULT.with_settings(recogniser="off"), 50),
    "Preset `fast`": (PRESETS["fast"], 100),
    "Preset `untrained`": (PRESETS["untrained"], 40),
    "Preset `thorough`": (PRESETS["thorough"], 10),
}


def all_trials() -> dict[tuple, Trial]:
    """By the key under which `page.py` asks for each."""
    trials = {}
    for dataset in DATASETS:
        for name, recipe in SETS.items():
            stimuli = Stimuli(dataset, *recipe)
            trials["default", dataset, name] = Trial(stimuli, 500, DEFAULT)
            for title, (spec, count) in VARIANTS.items():
                trials[title, dataset, name] = Trial(stimuli, count, spec)
        for level in LEVELS:
            trials["level", dataset, level] = Trial(Stimuli(dataset, level), 100, DEFAULT)
        trials["jittered", dataset] = Trial(Stimuli(dataset, kind="jittered"), 100, DEFAULT)
        for level in (11, 17):
            trials["random", dataset, level] = Trial(Stimuli(dataset, level, "random"), 40, DEFAULT)
    trials["paper38",] = Trial(Stimuli("mnist", kind="paper38"), 38, DEFAULT)
    for experiment in MANIPULATIONS:
        spec = experiment.adapted(PRESETS["fast"])
        for condition in experiment.conditions:
            trials[condition.name,] = Trial(Stimuli("mnist", kind=condition.name), 60, spec)
    return trials
