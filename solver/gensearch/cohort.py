"""Searches that share a model and a spec, started together and advanced as one batch."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import torch

from gensearch.arena import Arena
from gensearch.backend import Backend
from gensearch.devices import hardware_name, library_versions
from gensearch.fitness import Scene
from gensearch.fitness.likelihood import evidence
from gensearch.layout import Layout
from gensearch.methods import start_method
from gensearch.randomness import search_key
from gensearch.standings import Standings
from gensearch.vote import confidence, converged_at, vote
from gensearch_core import __version__
from gensearch_core.outline import COVER_RADIUS
from gensearch_core.solution import Answer, Generation, Provenance
from gensearch_core.spec import SearchSpec


@dataclass
class Search:
    """All that a search is told. It works on the dots in raster order, so the order they came in does not matter."""

    key: Hashable
    dots: np.ndarray
    seed: int
    answers: list[int] = field(default_factory=list)  # one for each generation so far
    seconds: float = 0.0  # its share of its cohort's time

    def __post_init__(self) -> None:
        order = np.lexsort(self.dots.T)
        self.sorted_dots, self.places = self.dots[order].astype(np.int32), order.argsort()


class Cohort:
    def __init__(self, searches: list[Search], backend: Backend, spec: SearchSpec) -> None:
        self._clock = time.perf_counter()
        self.searches, self._backend, self._spec, self._generation = searches, backend, spec, 0
        layouts = [Layout.of(search.sorted_dots, spec) for search in searches]
        scene = Scene(layouts, spec, backend.device, max(len(search.dots) for search in searches))
        keys = torch.tensor([search_key(search.seed, search.sorted_dots) for search in searches])
        self._votes = np.zeros((len(searches), len(backend.model.class_names)))
        self._method = start_method(Arena(backend, scene, keys.to(backend.device)))

    @property
    def is_finished(self) -> bool:
        return self._generation > self._spec.generations

    def step(self) -> list[tuple[Hashable, Generation | Answer]]:
        """One generation for each search, and after the last one its answer."""
        started = time.perf_counter() if self._generation else self._clock
        standings = Standings.of(self._method.step(self._generation), self._backend, self._spec)
        # A class that fits at once is likelier than one that fits only after much search, so earlier votes count too.
        self._votes = votes = self._spec.vote_memory * self._votes + vote(standings, self._spec)
        events: list[tuple[Hashable, Generation | Answer]] = [*self._generations(standings)]
        seconds = (time.perf_counter() - started) / len(self.searches)
        for search, label in zip(self.searches, votes.argmax(axis=1).tolist(), strict=True):
            search.answers.append(label)
            search.seconds += seconds
        self._generation += 1
        if self.is_finished:
            events += [
                (search.key, self._answer(row, standings, votes[row])) for row, search in enumerate(self.searches)
            ]
        return events

    def drop(self, keys: set[Hashable]) -> None:
        rows = [row for row, search in enumerate(self.searches) if search.key not in keys]
        if 0 < len(rows) < len(self.searches):
            self._method.keep(rows)
        self.searches, self._votes = [self.searches[row] for row in rows], self._votes[rows]

    def _generations(self, standings: Standings) -> list[tuple[Hashable, Generation]]:
        latents, images, distances, _, fitness = standings.leaders
        covered, classes = distances < COVER_RADIUS**2, np.arange(standings.pool_classes.shape[2])
        shares = (standings.pool_classes.argmax(axis=2)[..., None] == classes).mean(axis=1, dtype=np.float32)
        generations = []
        for row, (search, count) in enumerate(zip(self.searches, standings.leader_counts.tolist(), strict=True)):
            at, evaluations = (row, slice(count)), self._method.evaluations[row]
            leaders = latents[at], images[at], covered[at][:, search.places], fitness[at], standings.leader_labels[at]
            generation = Generation(self._generation, *leaders, shares[row], evaluations, self._spec.canny)
            generations.append((search.key, generation))
        return generations

    def _answer(self, row: int, standings: Standings, votes: np.ndarray) -> Answer:
        search, layout, model = self.searches[row], self._method.arena.scene.layouts[row], self._backend.model
        _, _, distances, lengths, _ = standings.leaders
        hardware, shares = hardware_name(self._backend.device), votes / votes.sum()
        return Answer(
            label=search.answers[-1],
            confidence=confidence(shares.max(), model),
            class_probabilities=tuple(shares.tolist()),
            evidence=evidence(layout, distances[row, 0, : len(search.dots)], lengths[row, 0]),
            converged_at=converged_at(search.answers),
            level=layout.level,
            noise=layout.noise,
            seconds=search.seconds,
            provenance=Provenance(
                model.name, model.weights_hash, model.class_names, __version__, hardware, library_versions()
            ),
        )
