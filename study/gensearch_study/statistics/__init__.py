"""How far a model and people agree. Start with `compare.py`, which runs every family of measures.

`measures.py` describes each measure once, for the tables, the methods paragraph and the manual. A family, such as
`accuracy.py`, computes its measures on the data and on every resample of `bootstrap.py`. `intervals.py` turns those
values into intervals, and `conclusions.py` turns the intervals into words.
"""
