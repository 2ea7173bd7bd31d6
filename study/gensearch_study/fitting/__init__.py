"""Fitting the solver's settings to people, and simulated participants to try it on.

Start with `fit.py`, which searches a grid of settings for the smallest distance of `distance.py`. `simulating.py` makes
participants out of searches, and `as_psychopy.py` saves them as a lab's own files would look. `starting.py`
has the search from which both begin.
"""
