"""Whoever can be shown stimuli: `observer.observe(stimuli)` gives a trial table.

Start with `observer.py`, which has the classes to build on. `search.py` has GenSearch, and `others.py` has people and a
user's own function. The trained networks are in `gensearch_study.baselines`.
"""

from gensearch_study.observers.observer import Classifying, Model, Observer
from gensearch_study.observers.others import Function, People
from gensearch_study.observers.search import Search

__all__ = ["Classifying", "Function", "Model", "Observer", "People", "Search"]
