"""Choosing a first population, by comparing the dots cheaply with many stored outlines.

For a generator, start at `bank.py`, whose outlines are kept as `sketches.py` describes. For a library of shapes, see
`shape_matching.py`.
"""
