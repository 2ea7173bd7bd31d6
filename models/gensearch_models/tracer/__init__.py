"""The tracer: a network that knows no class, and tells an outline's dots from noise by how they are spaced.

Start with `network.py`. `spacing.py` finds the level of a constellation, `tracing.py` loads the shipped weights, and
`lessons.py` makes the constellations that it is trained on.
"""
