"""The value types, and everything that needs no network weights: reading, making, drawing and comparing.

Start with `constellation.py`, which is a stimulus, `spec.py`, which has a search's settings, and `outcome.py`, which is
what a search gives back. `api.py` has the calls that the solver and the client share. `reading/` turns files into
constellations, `results/` keeps solutions on the disk, and `showing/` draws them.
"""

__version__ = "0.3.0"


def gives_same_answers(release: str, other: str = __version__) -> bool:
    """Whether two releases can share a run or a job. Answers change only when a version's first two numbers do."""
    return release.split(".")[:2] == other.split(".")[:2]
