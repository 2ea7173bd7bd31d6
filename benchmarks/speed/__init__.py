"""`make bench`: the baselines and GenSearch, side by side in one run.

Start with `__main__.py`. Each of its parts is a function that yields rows of one table. `workload.py` has what is
timed, and `timing.py` how. Many figures are in *units*, so that machines can be compared: a unit is the time that
OpenCV takes to outline one image on the same machine.
"""
