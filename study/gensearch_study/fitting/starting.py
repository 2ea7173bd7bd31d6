"""The search that stands in for a person, and the settings of it that are fitted if the user names none."""

from dataclasses import dataclass
from typing import Any

from gensearch_core.api import ModelName, SolverApi
from gensearch_core.errors import InputError
from gensearch_core.solution import AUTO, TRACER
from gensearch_core.spec import SearchSpec, resolve_spec
from gensearch_study.probing import probe

# Either of these finds the answer before any breeding, and then every seed and every setting responds alike.
UNAIDED = {"warm_start": 0, "recogniser": "off"}


@dataclass(frozen=True)
class StandIn:
    """A model that stands in for people.

    Attributes:
        class_names: What it can answer.
        has_library: Whether it searches a library of shapes, as `open` does, and not a generator's images.
    """

    class_names: tuple[str, ...]
    has_library: bool

    def search(self, preset: str = "default", /, **settings: Any) -> SearchSpec:
        """A preset's search, begun from random candidates and without the recogniser, unless `settings` say otherwise.

        A library keeps its warm start, because breeding cannot reach a shape that the first generation lacks.
        """
        usual = {} if self.has_library else UNAIDED
        return resolve_spec(preset, **(usual | settings))

    def usual_grid(self, base: SearchSpec) -> dict[str, tuple[Any, ...]]:
        """The values to try: 24 combinations for a generator, and 12 for a library."""
        if self.has_library:
            return {"warm_start": (20, 300, 60_000), "generations": (0, 8), "tracer": ("on", "off")}
        mutation = {"drift_start": (0.2, 0.6)} if base.operators == "drift" else {"mutation_probability": (0.1, 0.5)}
        fitnesses = ("likelihood", "chain", "count")
        return {"population": (20, 100), "generations": (2, 8), **mutation, "fitness": fitnesses}


def stand_in(solver: SolverApi, model: ModelName, spec: SearchSpec | None = None) -> StandIn:
    """Find out about a model, in this process or on a server.

    Args:
        solver: A Solver or a Client.
        model: The model.
        spec: The settings that it will be given, which may choose its names.

    Raises:
        InputError: It does not exist, cannot follow the settings, or is not one model that searches.
    """
    if model in (AUTO, TRACER):
        raise InputError(f"model: {model} cannot stand in for people; name one, such as mnist, fashion or open")
    answer = probe(solver, model, spec or SearchSpec())
    return StandIn(answer.provenance.class_names, has_library=answer.tracing is not None)
