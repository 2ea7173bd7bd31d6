"""Whoever can be shown stimuli: `observer.observe(stimuli)` gives a trial table. The networks are in `baselines`."""

from gensearch_study.observers.observer import Classifying, Model, Observer
from gensearch_study.observers.others import Function, People
from gensearch_study.observers.search import Search

__all__ = ["Classifying", "Function", "Model", "Observer", "People", "Search"]
