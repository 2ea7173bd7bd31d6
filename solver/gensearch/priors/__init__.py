"""What objects look like: from genes to outlines.

The engine knows only `batched.py`'s interface. `images.py` implements it for any generator of pictures, be it one of
ours (`networks.py`) or a user's (`prior.py`, wrapped by `checked.py`). `shapes.py` implements it for a library of
shapes.
"""
