"""Where an object lies. `genes.py` makes that a part of each candidate, and `finding.py` gives it a good start."""
