"""Runs searches in batches, and turns their populations into generations and answers.

Start at `engine.py`. It checks a request's `parts.py`, and groups searches into a `cohort.py`. Each step of a cohort
breeds, finds the `standings.py`, adds them to the `tally.py`, and makes `reports.py`.
"""

from gensearch.engine.engine import Engine

__all__ = ["Engine"]
