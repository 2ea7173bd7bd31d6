"""Training that needs the solver itself. The generators and the tracer are trained in `gensearch_models.training`.

Start at `calibration.py`, which fits a model's belief to the `trials.py` that it runs. `examples.py` makes
constellations for those, and for `recogniser.py`. `shipped.py` rebuilds the shipped shapes and calibrations.
"""
