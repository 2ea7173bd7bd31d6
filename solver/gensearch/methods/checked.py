"""A user's method, with everything that it gives checked."""

import math

import torch

from gensearch.methods.method import BatchedMethod, Method
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.plugins import Plugin
from gensearch_core.spec import SearchSpec


class CheckedMethod(BatchedMethod):
    """Wraps a user's method, so that a bad result is a PluginError and not a fault deep in the engine."""

    def __init__(self, space: SearchSpace, plugin: Plugin) -> None:
        self._plugin = plugin
        self._space = space
        self._method = plugin.call(plugin.value, space)

    def step(self, generation: int) -> Population:
        """Run the user's step, and check and rank what it gives."""
        living = self._plugin.call(lambda: self._method.step(generation))
        if not isinstance(living, Population) or not all(map(torch.is_tensor, living)):
            raise self._plugin.error(f"gave {type(living).__name__}, where a Population from `space.score` is needed")
        if not self._has_right_shapes(living):
            raise self._plugin.error("gave a Population whose tensors are not all (1, candidates, ...)")
        for what, numbers in (("latents", living.latents), ("fitnesses", living.fitness)):
            self._plugin.numbers(what, numbers, numbers.shape, self._space.device)  # It raises unless all are finite.
        return Population(*(tensor.detach() for tensor in living)).ranked()

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        """Never called, because a plug-in's cohort has only one search."""
        raise NotImplementedError

    def _has_right_shapes(self, living: Population) -> bool:
        size = tuple(living.fitness.shape)
        shapes = [living.latents.shape, living.images.shape[:-2], living.distances.shape, living.lengths.shape]
        wanted = [(*size, self._space.genes), size, (*size, self._space.scene.width), size]
        return size[:-1] == (1,) and size[-1] > 0 and shapes == wanted


def guessed_seconds(plugin: Plugin, spec: SearchSpec) -> float:
    """Ask a user's method how long a step takes, or use the usual guess if it does not say.

    Raises:
        PluginError: It raised, or gave a number that is negative or not finite.
    """
    seconds = plugin.call(lambda: float(getattr(plugin.value, "step_seconds", Method.step_seconds)(spec)))
    if not 0 <= seconds < math.inf:
        raise plugin.error(f"gave {seconds} as its step_seconds")
    return seconds
