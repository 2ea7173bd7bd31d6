"""A batch's standings, once they are on the host, as each search's Generation and Answer."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from importlib.metadata import version
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch

from gensearch.belief.belief import Belief, belief_weights, beliefs, noise_evidence
from gensearch.belief.indicators import indicators, measure_fit
from gensearch.cues.joining import joined
from gensearch.devices import hardware_name, library_versions
from gensearch.dots.layout import fine_layout
from gensearch.dots.scene import Scene
from gensearch.dots.search import Search, find_cues, own_trace
from gensearch.engine.parts import Parts
from gensearch.engine.standings import Standings
from gensearch.engine.tally import Tally
from gensearch.fitness.likelihood import evidence
from gensearch.kernels.outlines.choosing import kernels_for, planes_of
from gensearch.methods.space import SearchSpace
from gensearch.models.built_in import Auto
from gensearch.models.shapes import Everyday, ShapeModel
from gensearch.plugins import plugin_versions
from gensearch.priors.batched import Labelled
from gensearch_core import __version__
from gensearch_core.outline import covered_dots
from gensearch_core.reading.drawings import line_through
from gensearch_core.solution import Answer, Candidates, Generation, Provenance, Tracing

Observer = Callable[[Hashable, np.ndarray], None]  # is told a search's key and its indicators


class Reporting(NamedTuple):
    """What reports need to know besides the search itself."""

    chooser: Auto | None = None  # if the model was not asked for, but chosen
    observer: Observer | None = None


class Reports:
    """Makes the events of one cohort. In each method, `rows` say which of the cohort's searches a batch holds."""

    def __init__(
        self, searches: list[Search], parts: Parts, space: SearchSpace, tally: Tally, reporting: Reporting
    ) -> None:
        self._searches = searches
        self._space = space
        self._tally = tally
        self._observer = reporting.observer
        self._provenance = provenance_of(parts, space.device, reporting.chooser)
        self._weights = belief_weights(parts.model.calibrations, parts.spec)
        self._noise_evidence = noise_evidence(parts.model.calibrations, parts.spec)
        # Whoever reads a stream knows only the model that they asked for, which may not tell them the classes.
        self._includes_leader_names = reporting.chooser is not None or isinstance(parts.model, ShapeModel)

    def generations(
        self, rows: np.ndarray, number: int, standings: Standings, evaluations: list[int], everyone: Labelled | None
    ) -> Iterator[Generation]:
        """One for each search. `everyone` is the whole population, in a generation that keeps it."""
        leaders = standings.leaders
        leader_counts = standings.leader_counts.tolist()
        dot_counts = self._space.scene.counts[rows].tolist()
        padded_rows = np.flatnonzero(standings.leader_counts < leaders.labels.shape[1]).tolist()

        def real_leaders(array: np.ndarray) -> list[np.ndarray]:
            per_search = list(array)
            for row in padded_rows:
                per_search[row] = per_search[row][: leader_counts[row]]
            return per_search

        labels = real_leaders(leaders.labels)
        coverages = [leaders.coverage[row, :count, : dot_counts[row]] for row, count in enumerate(leader_counts)]
        overlaps = repeat(None)  # they need the reference, which a search never sees
        poses = repeat(None) if leaders.poses is None else real_leaders(leaders.poses)
        populations = repeat(None) if everyone is None else self._populations(everyone, dot_counts)
        leader_names = map(self._names_of, labels) if self._includes_leader_names else repeat(())

        # This runs for every generation of every search, so the loop is left to `map`. The order is that of the fields.
        return map(
            Generation,
            repeat(number),
            real_leaders(leaders.latents),
            real_leaders(leaders.images),
            coverages,
            real_leaders(leaders.fitness),
            labels,
            standings.class_shares,
            evaluations,
            repeat(self._space.spec.canny),
            overlaps,
            poses,
            populations,
            leader_names,
        )

    def answers(self, rows: np.ndarray, standings: Standings, seconds: np.ndarray) -> Iterator[Answer]:
        """One for each search, from its last standings. `seconds` has a number for every search of the cohort."""
        tally = self._tally
        space = self._space
        scene = space.scene.of_searches(rows)
        shares = tally.shares(rows)
        chosen = _leader_of_class(tally.labels[rows], standings)
        judged = self._beliefs(rows, scene, shares, chosen)
        # The evidence is that of the fittest outline, even if another class won the vote.
        strengths = evidence(scene, standings.best_distances, standings.best_lengths).tolist()
        races = tally.race.results(rows)
        comparisons = space.comparisons

        for at, (row, layout) in enumerate(zip(rows.tolist(), scene.layouts, strict=True)):
            level, noise = layout.level_and_noise()
            decision_time, race_won = races[at]
            pose = None if chosen.poses is None else chosen.poses[at, 0]
            yield Answer(
                label=tally.labels.item(row),
                confidence=judged[at].confidence,
                something_else=judged[at].something_else,
                nothing=judged[at].nothing,
                verdict=judged[at].verdict,
                class_probabilities=tuple(shares[at].tolist()),
                evidence=strengths[at],
                noise_evidence=self._noise_evidence,
                converged_at=tally.converged_at.item(row),
                decision_time=decision_time,
                race_won=race_won,
                comparisons=comparisons[row],
                level=level,
                noise=noise,
                seconds=seconds.item(row),
                provenance=self._provenance,
                tracing=space.prior.tracing(self._searches[row], layout, chosen.latents[at, 0], pose),
            )

    def _beliefs(self, rows: np.ndarray, scene: Scene, shares: np.ndarray, chosen: Labelled) -> list[Belief]:
        searches = [self._searches[row] for row in rows.tolist()]
        kernels = kernels_for(scene.device)
        planes = planes_of(scene.on_device(chosen.images), scene.spec.canny, kernels)
        if chosen.poses is not None:
            planes = kernels.move(planes, scene.on_device(chosen.poses))

        opinions = [self._space.guides[row].opinion for row in rows.tolist()]
        measures = indicators(
            labels=self._tally.labels[rows],
            shares=shares,
            opinions=None if opinions[0] is None else np.array(opinions),
            recognitions=[search.cues.recognition for search in searches],
            fit=measure_fit(scene, [search.cues.traced for search in searches], planes),
            spec=scene.spec,
        )
        if self._observer:
            for search, own_measures in zip(searches, measures, strict=True):
                self._observer(search.key, own_measures)
        return beliefs(measures, self._weights)

    def _names_of(self, labels: np.ndarray) -> tuple[str, ...]:
        return tuple(map(self._provenance.class_names.__getitem__, labels.tolist()))

    def _populations(self, everyone: Labelled, dot_counts: list[int]) -> Iterable[Candidates]:
        for row, dot_count in enumerate(dot_counts):
            yield Candidates(
                latents=everyone.latents[row],
                images=everyone.images[row],
                coverage=everyone.coverage[row, :, :dot_count],
                fitnesses=everyone.fitness[row],
                labels=everyone.labels[row],
                canny=self._space.spec.canny,
                poses=None if everyone.poses is None else everyone.poses[row],
            )


def traced_events(
    searches: list[Search], parts: Parts, device: torch.device
) -> list[tuple[Hashable, Generation | Answer | Exception]]:
    """All that the model `tracer` gives: for each search, a generation whose outline joins the dots, and an answer."""
    started_at = time.perf_counter()
    find_cues(searches, parts.spec, device)
    provenance = provenance_of(parts, device)
    seconds = (time.perf_counter() - started_at) / len(searches)

    events: list[tuple[Hashable, Generation | Answer | Exception]] = []
    for search in searches:
        traced = own_trace(search, parts.spec, device)
        lines = joined(traced)
        layout = fine_layout(search.sorted_dots, traced, parts.spec)
        level, noise = layout.level_and_noise()
        # Its one class is any object, so the recogniser's own chance of nothing is the whole belief.
        nothing = search.cues.recognition.nothing
        belief = Belief(confidence=1 - nothing, something_else=0.0, nothing=nothing)
        answer = Answer(
            label=0,
            **belief._asdict(),
            verdict=belief.verdict,
            class_probabilities=(1.0,),
            evidence=layout.regularity,
            converged_at=0,
            comparisons=0,
            level=level,
            noise=noise,
            seconds=seconds,
            provenance=provenance,
            tracing=Tracing.of(traced.found.chances[search.sorted_indices], lines),
        )
        events += [(search.key, _only_generation(line_through(lines), search, parts)), (search.key, answer)]
    return events


def provenance_of(parts: Parts, device: torch.device, chooser: Auto | None = None) -> Provenance:
    """What a result depends on besides its dots, its spec and its seed. A chosen model has its chooser's hash."""
    model = parts.model
    libraries = library_versions()
    if isinstance(model, Everyday):
        libraries["transformers"] = version("transformers")
    libraries |= plugin_versions(model=model.name, fitness=parts.spec.fitness, method=parts.spec.method)
    return Provenance(
        model=model.name,
        weights_hash=(chooser or model).weights_hash,
        class_names=parts.class_names,
        version=__version__,
        hardware=hardware_name(device),
        libraries=dict(sorted(libraries.items())),
    )


def _leader_of_class(labels: np.ndarray, standings: Standings) -> Labelled:
    """Each search's fittest leader of this class, or else its best, as its only candidate."""
    leaders = standings.leaders
    is_real = np.arange(leaders.labels.shape[1]) < standings.leader_counts[:, None]
    places = ((leaders.labels == labels[:, None]) & is_real).argmax(1)
    chosen = (np.arange(len(labels))[:, None], places[:, None])
    return Labelled._make(None if array is None else array[chosen] for array in leaders)


def _only_generation(outline: np.ndarray, search: Search, parts: Parts) -> Generation:
    is_covered = np.isin(np.arange(len(search.dots)), covered_dots(outline, search.dots))
    return Generation(
        number=0,
        latents=np.zeros((1, 1), np.float32),
        images=outline[None],
        coverage=is_covered[None],
        fitnesses=np.zeros(1, np.float32),
        labels=np.zeros(1, np.int32),
        class_shares=np.ones(1, np.float32),
        evaluations=1,
        canny=parts.spec.canny,
        leader_names=parts.class_names,
    )
