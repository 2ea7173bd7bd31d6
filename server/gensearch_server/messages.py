"""What passes between the dispatcher and a worker. The name, the truth and the reference never do."""

from dataclasses import dataclass

import numpy as np

from gensearch_core.solution import Answer, Generation
from gensearch_core.spec import SearchSpec


@dataclass(frozen=True, eq=False)
class Order:
    """One search. An urgent one goes first and reports as it runs; any other reports once, when it is done."""

    model: str
    dots: np.ndarray
    spec: SearchSpec
    seed: int
    urgent: bool


@dataclass(frozen=True)
class Fault:
    """A search that raised. It travels as text, because not every exception survives pickling."""

    message: str
    is_bad_input: bool = False


Event = Generation | Answer | Fault


@dataclass(frozen=True)
class Report:
    events: list[tuple[int, Event]]  # with the key that their order was sent under
    step_seconds: float  # how long the engine's present step has taken so far
