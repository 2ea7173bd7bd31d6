"""`make bench`: the baselines and GenSearch, side by side in one run."""
