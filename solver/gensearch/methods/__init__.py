"""The search methods, which choose the candidates to try next. Each has a file.

Start with `method.py`, which is their protocol, and `space.py`, which is what they are given. `genetic.py` is the
default method.
"""

from collections.abc import Callable
from typing import NamedTuple

from gensearch.methods.checked import CheckedMethod, guessed_seconds
from gensearch.methods.genetic import Genetic
from gensearch.methods.gradient import Gradient
from gensearch.methods.method import BatchedMethod
from gensearch.methods.pygad import PyGad
from gensearch.methods.space import SearchSpace
from gensearch.plugins import find_plugin
from gensearch_core.setting_values import OwnPart
from gensearch_core.spec import SearchSpec

METHODS: dict[str, type[BatchedMethod]] = {"genetic": Genetic, "pygad": PyGad, "gradient": Gradient}


class FoundMethod(NamedTuple):
    """A built-in method or a plug-in, in the one form that the engine uses.

    Attributes:
        start: Makes the method for a space.
        step_seconds: Guesses how long one generation takes on one core.
        needs_gradients: Whether the prior must be differentiable.
        is_plugin: Whether it is a user's code.
        is_foreign: Whether it spends long in code that is not ours, as PyGAD and every plug-in do.
    """

    start: Callable[[SearchSpace], BatchedMethod]
    step_seconds: Callable[[SearchSpec], float]
    needs_gradients: bool
    is_plugin: bool
    is_foreign: bool


def find_method(name: str) -> FoundMethod:
    """Find the method that a spec names.

    Raises:
        InputError: No method of that name is built in or installed.
        PluginError: The plug-in could not be imported.
    """
    if name in METHODS and not isinstance(name, OwnPart):
        kind = METHODS[name]
        return FoundMethod(kind, kind.step_seconds, kind.needs_gradients, is_plugin=False, is_foreign=kind.is_foreign)
    plugin = find_plugin("method", name, METHODS)
    return FoundMethod(
        start=lambda space: CheckedMethod(space, plugin),
        step_seconds=lambda spec: guessed_seconds(plugin, spec),
        needs_gradients=bool(getattr(plugin.value, "needs_gradients", False)),
        is_plugin=True,
        is_foreign=True,
    )
