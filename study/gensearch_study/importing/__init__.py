"""From the files that people bring to one trial table. Start at `load.py`, which runs these stages.

1. `sources.py` sends each file to a reader. Our own task's files go to `recorded.py`.
2. `tables.py` and `json_tables.py` turn any other text into rows of named cells.
3. A module of `programs/` knows the program that wrote those rows, and makes a `Layout` with one row for each trial.
4. `rows.py` makes trials of a layout. It finds the stimulus with `columns.py`, the answer with `choosing.py`, the
   participant with `participants.py` and the response time with `times.py`. Where two readings are possible, it asks.
5. `matching.py` makes the trials of all files agree, and scores them with `classes.py` and `folding.py`.
6. `exclusions.py` applies the user's rules.

Every stage notes in an `Intake` what it could not use.
"""
