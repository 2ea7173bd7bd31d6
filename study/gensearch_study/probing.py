"""The smallest possible search, which makes a bad model fail early, and tells which classes and weights it has."""

from dataclasses import replace

import numpy as np

from gensearch_core.api import ModelName, SolverApi
from gensearch_core.constellation import Constellation
from gensearch_core.solution import Answer
from gensearch_core.spec import SearchSpec


def probe(solver: SolverApi, model: ModelName, spec: SearchSpec) -> Answer:
    """The answer to one dot, with these settings cut down. Raises InputError if the model cannot follow them."""
    smallest = replace(spec, generations=0, population=2, populations=(), warm_start=0)
    if spec.method == "gradient":
        smallest = replace(smallest, gradient_steps=1)
    return solver.solve(Constellation("probe", np.zeros((1, 2))), model, preset=smallest).answer
