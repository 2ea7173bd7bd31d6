"""How far to believe a search's answer.

`indicators.py` measures what speaks for and against it. `belief.py` turns those measures into four chances that add up
to 1, from which the confidence and the verdict follow. `training/calibration.py` fits the weights in between.
"""
