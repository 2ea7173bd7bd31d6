"""What can be told from the dots before any search, and guides it.

Start at `tracing.py`, which says which dots are the object's. From its trace, `recognising.py` proposes a digit or a
garment and its pose, and `naming.py` proposes names for any object. `classes.py` is the cue that a user gives.
"""
