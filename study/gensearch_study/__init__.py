"""Compare people with a model: `compare(load_study("data", against="results")).summary`."""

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
