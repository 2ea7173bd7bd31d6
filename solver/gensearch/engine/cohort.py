"""Searches that share a model and a spec, started together and advanced as one batch."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch

from gensearch.belief.belief import exact_calibration
from gensearch.dots.scene import Scene
from gensearch.dots.search import Search, find_cues
from gensearch.engine.parts import Parts
from gensearch.engine.reports import Reporting, Reports
from gensearch.engine.sizing import padded_width
from gensearch.engine.standings import Standings, find_standings, label_all
from gensearch.engine.tally import Tally
from gensearch.methods.method import BatchedMethod
from gensearch.methods.population import Population
from gensearch.methods.refinement import Refinement, last_refinement
from gensearch.methods.space import SearchSpace
from gensearch.priors.batched import BatchedPrior
from gensearch.randomness import search_key
from gensearch.replaying import Replayer
from gensearch_core.solution import Answer, Generation

Events = list[tuple[Hashable, Generation | Answer]]
AnyMethod = TypeVar("AnyMethod", bound=BatchedMethod)


@dataclass
class Batch(Generic[AnyMethod]):
    """Those of a cohort's searches that take the same kind of step."""

    rows: np.ndarray  # their places in the cohort
    space: SearchSpace
    method: AnyMethod

    def keep(self, is_kept: np.ndarray) -> None:
        """Go on with only the searches that a mask chooses."""
        if is_kept.all():
            return
        self.rows = self.rows[is_kept]
        if places := np.flatnonzero(is_kept).tolist():
            self.space = self.space.of_searches(places)
            self.method.keep(self.space, places)


class Advanced(NamedTuple):
    """A batch after one generation."""

    living: Population  # on the device
    leader_places: torch.Tensor  # among the living, on the device
    standings: Standings
    events: Events


class Cohort:
    """A search is open until its answer settles, and is then refined. Which others it is with changes nothing."""

    def __init__(
        self, searches: list[Search], parts: Parts, prior: BatchedPrior, reporting: Reporting, replayer: Replayer | None
    ) -> None:
        started_at = time.perf_counter()
        self._all = searches
        self._spec = parts.spec
        self._generation = 0
        self._space = _space_for(searches, parts, prior, replayer)

        calibration = exact_calibration(parts.model.calibrations, parts.spec)
        is_allowed = None if self._space.is_allowed is None else self._space.is_allowed.cpu().numpy()
        biases = calibration.biases if calibration else ()
        self._tally = Tally(len(searches), len(parts.class_names), parts.spec, biases, is_allowed)
        self._reports = Reports(searches, parts, self._space, self._tally, reporting)

        self._open = Batch(np.arange(len(searches)), self._space, parts.method.start(self._space))
        self._settled = Batch(np.arange(0), self._space, Refinement(self._space))
        self._seconds = np.full(len(searches), (time.perf_counter() - started_at) / len(searches))

    @property
    def searches(self) -> list[Search]:
        """Those that have not ended."""
        return [self._all[row] for row in (*self._open.rows.tolist(), *self._settled.rows.tolist())]

    @property
    def generations_reported(self) -> int:
        """How many generations each of those has given."""
        return self._generation

    def __len__(self) -> int:
        return len(self._open.rows) + len(self._settled.rows)

    def step(self) -> Events:
        """One generation for each search, and after a search's last one its answer."""
        events: Events = []
        if len(self._settled.rows):
            events += self._refine()
        if len(self._open.rows):
            events += self._search()
        self._generation += 1
        return events

    def drop(self, keys: set[Hashable]) -> None:
        """Forget the searches that have these keys."""
        for batch in (self._open, self._settled):
            batch.keep(np.array([self._all[row].key not in keys for row in batch.rows], bool))

    def _refine(self) -> Events:
        """Advance the settled searches. They all end at the same generation."""
        advanced = self._advance(self._settled)
        has_ended = np.full(len(self._settled.rows), self._generation == last_refinement(self._spec))
        return advanced.events + self._end(self._settled, advanced.standings, has_ended)

    def _search(self) -> Events:
        """Advance the open searches. One that settles goes on to be refined, or ends if the time for that is over."""
        advanced = self._advance(self._open)
        is_decided = self._tally.add_generation(self._open.rows, advanced.standings, self._generation)
        has_settled = is_decided & self._spec.settles
        if self._generation >= last_refinement(self._spec):
            has_ended = has_settled | (self._generation == self._spec.generations)
            return advanced.events + self._end(self._open, advanced.standings, has_ended)
        if has_settled.any():
            self._start_refining(advanced, has_settled)
        return advanced.events

    def _start_refining(self, advanced: Advanced, has_settled: np.ndarray) -> None:
        """Move searches from the open batch to the settled one."""
        settled = self._settled
        if not len(settled.rows):
            settled.method = Refinement(self._space)
        rows = self._open.rows[has_settled]
        settled.rows = np.concatenate([settled.rows, rows])
        settled.space = self._space.of_searches(settled.rows.tolist())
        places = np.flatnonzero(has_settled).tolist()
        labels = self._space.scene.on_device(self._tally.labels[rows])
        settled.method.admit(settled.space, advanced.living.of_searches(places), advanced.leader_places[places], labels)
        self._open.keep(~has_settled)

    def _advance(self, batch: Batch) -> Advanced:
        """Breed one generation on the device, bring its standings to the host, and make its events."""
        started_at = time.perf_counter()
        space = batch.space
        living = batch.method.step(self._generation)

        packed, leader_places = space.run(find_standings, living, scores=False)
        standings = Standings.read(packed)
        searches = [self._all[row] for row in batch.rows.tolist()]
        standings = standings._replace(leaders=space.prior.as_shown(standings.leaders, searches))
        everyone = None
        if self._spec.keeps_population(self._generation):
            everyone = space.prior.as_shown(label_all(space, living), searches)

        generations = self._reports.generations(batch.rows, self._generation, standings, space.evaluations, everyone)
        events: Events = list(zip([search.key for search in searches], generations, strict=True))
        self._seconds[batch.rows] += (time.perf_counter() - started_at) / len(batch.rows)
        return Advanced(living, leader_places, standings, events)

    def _end(self, batch: Batch, standings: Standings, has_ended: np.ndarray) -> Events:
        if not has_ended.any():
            return []
        rows = batch.rows[has_ended]
        answers = self._reports.answers(rows, standings.of_searches(has_ended), self._seconds)
        events: Events = list(zip(self._keys_of(rows), answers, strict=True))
        batch.keep(~has_ended)
        return events

    def _keys_of(self, rows: np.ndarray) -> list[Hashable]:
        return [self._all[row].key for row in rows.tolist()]


def _space_for(searches: list[Search], parts: Parts, prior: BatchedPrior, replayer: Replayer | None) -> SearchSpace:
    device = prior.device
    find_cues(searches, parts.spec, device)
    width = padded_width(max(len(search.dots) for search in searches), device)
    scene = Scene(prior.layouts(searches, parts.spec), parts.spec, device, width)
    guides = prior.guides(searches, scene)
    keys = np.array([search_key(search.seed, search.sorted_dots) for search in searches], np.int64)
    dot_places = scene.padded([search.sorted_indices for search in searches], np.int64(0))
    return SearchSpace(
        prior, parts.fitness, scene, guides, scene.on_device(keys), scene.on_device(dot_places), replayer
    )
