"""From the files that people bring to one trial table. `load.py` leads through the rest."""
