"""The fitnesses, which say how well a candidate's outline fits the dots. Each has a file.

Start with `fitness.py`, which is their protocol. `count.py` is the simplest, and `likelihood.py` is the default.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

from gensearch.dots.scene import Scene
from gensearch.fitness.chain import Chain
from gensearch.fitness.count import Count
from gensearch.fitness.fitness import BatchedFitness
from gensearch.fitness.likelihood import Likelihood
from gensearch.kernels.outlines.measurement import Measurement
from gensearch.plugins import Plugin, find_plugin
from gensearch_core.setting_values import OwnPart

FITNESSES: dict[str, type[BatchedFitness]] = {"likelihood": Likelihood, "chain": Chain, "count": Count}

Tables = tuple[torch.Tensor, ...]
Scorer = Callable[[Measurement, Tables], torch.Tensor]


class FoundFitness(NamedTuple):
    """A built-in fitness or a plug-in, in the one form that the engine uses.

    Attributes:
        start: Prepares the fitness for a scene. It gives the function that scores, and the tables that it reads.
        needs_walk: Whether the measurements must include the walk along the contours.
        is_plugin: Whether it is a user's code.
    """

    start: Callable[[Scene], tuple[Scorer, Tables]]
    needs_walk: bool
    is_plugin: bool


def find_fitness(name: str) -> FoundFitness:
    """Find the fitness that a spec names.

    Raises:
        InputError: No fitness of that name is built in or installed.
        PluginError: The plug-in could not be imported.
    """
    if name in FITNESSES and not isinstance(name, OwnPart):
        kind = FITNESSES[name]
        return FoundFitness(partial(_start_ours, kind), kind.needs_walk, is_plugin=False)
    plugin = find_plugin("fitness", name, FITNESSES)
    needs_walk = bool(getattr(plugin.value, "needs_walk", False))
    return FoundFitness(partial(_start_plugin, plugin), needs_walk, is_plugin=True)


def _start_ours(kind: type[BatchedFitness], scene: Scene) -> tuple[Scorer, Tables]:
    fitness = kind(scene)
    return fitness.score, fitness.tables


def _start_plugin(plugin: Plugin, scene: Scene) -> tuple[Scorer, Tables]:
    """A plug-in never shares a batch, so its own tensors are never cut down or replaced."""
    fitness = plugin.call(plugin.value, scene)

    def score(measured: Measurement, _: Tables) -> torch.Tensor:
        own_copy = Measurement(*(tensor.clone() for tensor in measured if tensor is not None))
        fitnesses = plugin.call(fitness, own_copy)
        return plugin.numbers("fitnesses", fitnesses, measured.distances.shape[:2], scene.device)

    return score, ()
