"""`make reproduce`: our figures beside the paper's, as docs/reproduction.md.

Start with `plan.py`, which lists the trials. `__main__.py` runs them, `figures.py` draws them, and `page.py` writes.
"""
