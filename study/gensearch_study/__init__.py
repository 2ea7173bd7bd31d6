"""Run studies with people, and compare them with a model: `compare(load_study("data", against="results")).summary`.

Start at `study.py`, whose `Study` holds everyone's trials. `importing/` makes one from a lab's files, or from those of
our own browser `task/`. `statistics/` compares it, `report/` writes that up, and `fitting/` fits the search's settings
to it. `experiments/` makes stimuli that change one thing at a time, and shows them to `observers/`, among which are the
networks of `baselines/`.
"""

from gensearch_study.importing.load import load_study
from gensearch_study.importing.settings import ImportSettings
from gensearch_study.statistics.compare import Comparison, compare
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER, Stroke, Trial, trial_table

__all__ = [
    "NO_ANSWER",
    "OTHER",
    "Comparison",
    "ImportSettings",
    "Stroke",
    "Study",
    "Trial",
    "compare",
    "load_study",
    "trial_table",
]
