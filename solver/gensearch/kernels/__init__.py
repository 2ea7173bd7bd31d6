"""The inner loops, each in a fast form for every device and in a plain twin that they must agree with.

`networks/` draws images from genes, `outlines/` traces, moves and measures their outlines, `polylines.py` measures
shapes that are lines already, and `breeding/` makes children. `compiling.py` compiles the loops for the CPU.
"""
