"""A rough guess at how long a search takes on one core. It steers scheduling, and never a result."""

from gensearch_core.spec import SearchSpec

_CANDIDATE_SECONDS = 1e-4
_GRADIENT_STEP_SECONDS = 5e-3
_PYGAD_SECONDS_AT_1000 = 6  # for its own operators, some of which take the square of the population
_SLOW_STEP_SECONDS, _SLOW_SEARCH_SECONDS = 0.5, 30


def step_seconds(spec: SearchSpec) -> float:
    if spec.method == "gradient":
        return spec.gradient_steps / max(spec.generations, 1) * _GRADIENT_STEP_SECONDS
    thousands = spec.population / 1_000
    operators = _PYGAD_SECONDS_AT_1000 * max(thousands, thousands**2) if spec.method == "pygad" else 0
    return spec.population * _CANDIDATE_SECONDS + operators


def is_slow(spec: SearchSpec) -> bool:
    """Whether ordinary searches should not have to wait for it, or even for one of its steps."""
    step = step_seconds(spec)
    return step > _SLOW_STEP_SECONDS or step * spec.generations > _SLOW_SEARCH_SECONDS
