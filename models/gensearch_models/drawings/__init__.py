"""A model made of line drawings. Start with `collection.py`, which is the model and the folder that keeps it.

`reading.py` reads users' drawings, and `shapes.py` describes a drawing's shape for the classifier.
"""
