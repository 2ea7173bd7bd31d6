"""The search methods, one a file."""

from gensearch.arena import Arena
from gensearch.methods.genetic import Genetic
from gensearch.methods.gradient import Gradient
from gensearch.methods.method import Method


def start_method(arena: Arena) -> Method:
    if arena.spec.method == "pygad":
        from gensearch.methods.pygad import PyGad  # slow to import, and not on every GPU machine

        return PyGad(arena)
    return Gradient(arena) if arena.spec.method == "gradient" else Genetic(arena)
