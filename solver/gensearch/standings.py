"""What is kept of a generation: its leaders and its pool, brought to the host for a whole cohort at once."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import one_hot

from gensearch.arena import Population
from gensearch.backend import Backend
from gensearch_core.spec import SearchSpec


@dataclass(frozen=True)
class Standings:
    """Every array has one row for each search."""

    leaders: list[np.ndarray]  # a Population's fields, for the best candidate of each class, fittest first
    leader_labels: np.ndarray
    leader_counts: np.ndarray  # the rest of a row is padding
    pool_fitness: np.ndarray  # (searches, pool)
    pool_classes: np.ndarray  # (searches, pool, classes) probabilities

    @classmethod
    def of(cls, ranked: Population, backend: Backend, spec: SearchSpec) -> "Standings":
        leaders, *others = find_standings(ranked, backend, spec)
        return cls([tensor.cpu().numpy() for tensor in leaders], *(tensor.cpu().numpy() for tensor in others))


def find_standings(
    ranked: Population, backend: Backend, spec: SearchSpec
) -> tuple[Population, torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    """A conditional generator's genes name each candidate's class. Otherwise only the pool is worth classifying."""
    classes = len(backend.model.class_names)
    if backend.generator.classes:
        labels = ranked.latents[..., :classes].argmax(2)
        pool_classes = one_hot(labels[:, : spec.pool], classes).float()
    else:
        pool_classes = backend.classify(ranked.images[:, : spec.pool])
        labels = pool_classes.argmax(2)
    known = labels.shape[1]
    places = torch.arange(known, device=labels.device).expand_as(labels)
    firsts = labels.new_full((len(labels), classes), known).scatter_reduce_(1, labels, places, "amin")
    firsts = firsts.sort(1).values[:, : 1 + spec.alternatives]
    counts, firsts = (firsts < known).sum(1), firsts.clamp(max=known - 1)
    return ranked.taking(firsts), labels.gather(1, firsts).int(), counts, ranked.fitness[:, : spec.pool], pool_classes
