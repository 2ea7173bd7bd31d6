"""A search's dots, in the forms that the rest of the solver takes.

`search.py` holds what one search is told, `layout.py` what its dots say about how they were made, and `scene.py` the
arrays and tensors of a whole cohort.
"""
