"""How far a model and people agree. One family of measures a file; `compare.py` gathers them."""
