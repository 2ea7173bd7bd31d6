"""Experiments that change one thing at a time: their stimuli, running them, and their scores.

Start with `design.py`, which says what an experiment is, and `manipulations.py`, which lists ours. `running.py` makes
an experiment's folder and shows its stimuli to observers, and `scoring.py` scores their trials. The experiments with
pictures in place of dots have a file each. `prediction.py` has the tasks in which people predict the solver's mistakes.
"""
