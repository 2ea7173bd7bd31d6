"""Fits what depends on a model's weights: its classes' biases, its belief, and the evidence of random dots."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from gensearch.belief.indicators import LEAST_CHANCE
from gensearch.devices import usable_cores
from gensearch.engine import Engine
from gensearch.engine.parts import find_parts
from gensearch.models import find_model
from gensearch.models.own import OwnModel
from gensearch.models.shapes import Drawings, Everyday, ShapeModel
from gensearch.training import examples, trials
from gensearch.training.examples import Lines
from gensearch.training.trials import Example
from gensearch_core.api import ModelName
from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.errors import InputError
from gensearch_core.limits import LEAST_CALIBRATING
from gensearch_core.reading import Source, read_all
from gensearch_core.solution import Answer, Failure
from gensearch_core.spec import SearchSpec, checked_seed, resolve_spec
from gensearch_models.calibrations import INDICATORS, OUTCOMES, Calibration, with_calibration
from gensearch_models.model import Model

Calibratable = Model | OwnModel | ShapeModel
Progress = Callable[[int, int], None]  # is told how many searches are done, and of how many

FITTED_TO = ("generator", "fitness", "method", "tracer", "recogniser")
BIAS_SHARE = 1 / 3  # of the stimuli are solved first, to fit the biases
RANDOM_DOTS_SHARE = 1 / 25  # sets of random dots, for each stimulus
NOISE_QUANTILE = 0.9
SHRINKAGE = 1.0  # towards the usual values, so that a set without a mistake still has a best fit


def calibrate(
    model: ModelName,
    stimuli: Source | Iterable[Source],
    *,
    preset: str | SearchSpec = "default",
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> ModelName:
    """Make `confidence` and `verdict` available for a plug-in, or fit them to stimuli of your own kind.

    It solves the stimuli, and a third as many that show other objects or nothing.

    Args:
        model: A model's name or folder, or your own `Prior`.
        stimuli: Constellations with their true classes, as `solve_set` takes them. The model must not have learnt from
            them. A few hundred are enough.
        preset: As for `solve`.
        seed: For the searches, and for the stimuli that are added.
        device: As for `Solver`.
        **settings: As for `solve`. Give your own `fitness` or `method` here, if you have one.

    Returns:
        A copy of the model, to pass as `model` with the same plug-ins. No file is changed.

    Raises:
        InputError: A stimulus cannot be read or has no true class, there are too few, or the model is auto or tracer.
        PluginError: A plug-in failed.
    """
    loaded = find_model(model)
    if not isinstance(loaded, Calibratable):
        raise InputError(f"model: {loaded.name} has no calibration of its own; name the model that it stands for")
    own = [_labelled(item, loaded.class_names) for item in read_all(stimuli)]
    if len(own) < LEAST_CALIBRATING:
        raise InputError(f"stimuli: needs at least {LEAST_CALIBRATING}, and better a few hundred; got {len(own)}")
    # The biases are fitted on the first stimuli, and a set is often sorted by class.
    order = np.random.default_rng(checked_seed(seed)).permutation(len(own))
    return calibrated(loaded, [own[place] for place in order], resolve_spec(preset, **settings), seed, device)


def calibrated(
    model: Calibratable,
    own: Sequence[Example],
    spec: SearchSpec,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = lambda done, total: None,
    other_objects: Sequence[Lines] | None = None,
) -> Calibratable:
    """A copy of a model with one more calibration.

    Args:
        model: Its calibration for the same settings, if it has one, is replaced.
        own: Stimuli of the model's classes.
        spec: The settings to fit to.
        seed: For the searches, and for the stimuli that are added.
        device: Where the searches run.
        progress: Is called after each search.
        other_objects: Silhouettes that are of none of the model's classes. By default, shipped ones.

    Raises:
        InputError: `spec` has a cue, a start or names, which would make the calibration fit only one trial.
    """
    for name in ("classes", "start", "names"):
        if getattr(spec, name):
            raise InputError(f"{name}: leave it out when calibrating; the calibration will serve searches that give it")
    random = np.random.default_rng(seed)
    settings = {name: str(getattr(spec, name)) for name in FITTED_TO}
    for_biases = own[: round(BIAS_SHARE * len(own))] if _needs_biases(model, spec) else []
    mixed = [*own[len(for_biases) :], *_others(model, len(own), other_objects, random)]
    random_dots = [examples.random_dots(len(each.item.dots), random) for each in own[:: round(1 / RANDOM_DOTS_SHARE)]]
    total = len(for_biases) + len(mixed) + len(random_dots)
    runner = _Runner(device, seed, lambda done: progress(done, total))

    biases = _fit_biases(runner, with_calibrations(model, ()), for_biases, spec)
    biased = with_calibrations(model, (Calibration(settings, biases=biases),))
    weights = _fit_belief(runner, biased, mixed, spec, random)
    evidence = [each.answer.evidence for each in runner.solve(biased, [(item, spec) for item in random_dots])]

    fitted = Calibration(
        settings=settings,
        noise_evidence=round(float(np.quantile(evidence, NOISE_QUANTILE)), 2),
        constellations=total,
        biases=biases,
        weights=weights,
    )
    return with_calibrations(model, with_calibration(model.calibrations, fitted))


def with_calibrations(model: Calibratable, calibrations: tuple[Calibration, ...]) -> Calibratable:
    """A copy of a model that has these in place of its own."""
    if isinstance(model, Model):
        return replace(model, card=replace(model.card, calibrations=calibrations))
    if isinstance(model, OwnModel):
        return replace(model, calibrations=calibrations)
    if isinstance(model, Drawings):
        return Drawings(replace(model.collection, calibrations=calibrations))
    return Everyday(calibrations)


def class_biases(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to add to the logarithm of each class's share of the vote, to predict the true labels best."""
    logs = torch.tensor(np.log(shares + LEAST_CHANCE))
    truth = torch.tensor(labels)
    usual = np.array([1.0] + [0.0] * shares.shape[1])  # a sharpness, and then the biases
    return _fitted(lambda fit: cross_entropy(fit[0] * (logs + fit[1:]), truth, reduction="sum"), usual)[1:]


def belief_fit(indicators: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The (OUTCOMES, INDICATORS) weights that predict the outcomes best. They start from the networks' own chances."""
    inputs = torch.tensor(indicators)
    truth = torch.tensor(outcomes)
    return _fitted(lambda fit: cross_entropy(inputs @ fit.T, truth, reduction="sum"), np.eye(OUTCOMES, INDICATORS))


class _Solved(NamedTuple):
    answer: Answer
    indicators: np.ndarray


class _Runner:
    """Solves stimuli that each have their own settings, and keeps what their beliefs are worked out from."""

    def __init__(self, device: str, seed: int, progress: Callable[[int], None]) -> None:
        self._indicators: dict[Hashable, np.ndarray] = {}
        self._engine = Engine(device, usable_cores(), self._indicators.__setitem__)
        self._seed = seed
        self._progress = progress
        self._done = itertools.count(1)

    def solve(self, model: Calibratable, requests: Sequence[tuple[Constellation, SearchSpec]]) -> list[_Solved]:
        engine = self._engine
        solved = {}
        for start in range(0, len(requests), engine.capacity):
            for key, (item, spec) in enumerate(requests[start : start + engine.capacity], start):
                engine.add(key, model, item.dots, spec, self._seed, item.fine)
            while len(engine):
                for ended, event in engine.step():
                    if isinstance(event, Exception):
                        raise event
                    if isinstance(event, Answer):
                        solved[ended] = _Solved(event, self._indicators.pop(ended))
                        self._progress(next(self._done))
        return [solved[key] for key in range(len(requests))]


def _fit_biases(runner: _Runner, model: Calibratable, own: Sequence[Example], spec: SearchSpec) -> tuple[float, ...]:
    """One for each class, or none if there are no stimuli to fit them on."""
    if not own:
        return ()
    solved = runner.solve(model, [(each.item, spec) for each in own])
    shares = np.array([each.answer.class_probabilities for each in solved])
    labels = np.array([each.labels[0] for each in own])
    return tuple(class_biases(shares, labels).round(3).tolist())


def _fit_belief(
    runner: _Runner, model: Calibratable, mixed: Sequence[Example], spec: SearchSpec, random: np.random.Generator
) -> tuple[tuple[float, ...], ...]:
    """The belief's weights. Some stimuli are solved with weaker or cued settings, so that these serve any search."""
    has_plain = isinstance(model, Model) and "plain" in model.generator_kinds and not find_parts(model, spec).has_plugin
    requests = [(each.item, trials.varied_spec(spec, each, model.class_names, has_plain, random)) for each in mixed]
    solved = runner.solve(model, requests)
    outcomes = [example.outcome(each.answer.label) for example, each in zip(mixed, solved, strict=True)]
    weights = belief_fit(np.array([each.indicators for each in solved]), np.array(outcomes))
    return tuple(map(tuple, weights.round(3).tolist()))


def _labelled(item: Constellation | Failure, class_names: Sequence[str]) -> Example:
    """A number counts only where there is no name, since a Sneaker has the number of the digit 7."""
    if isinstance(item, Failure):
        raise InputError(item.error)
    names = [name.casefold() for name in class_names]
    if item.true_name is not None and item.true_name.casefold() in names:
        return Example(item, (names.index(item.true_name.casefold()),))
    if item.true_name is None and item.true_label is not None and 0 <= item.true_label < len(names):
        return Example(item, (item.true_label,))
    if len(names) == 1:
        return Example(item, (0,))
    raise InputError(f"{item.name}: has no true class among the model's, which calibrating needs")


def _needs_biases(model: Calibratable, spec: SearchSpec) -> bool:
    """Short outlines, such as that of a 1, collect too many votes, unless a network weighs the classes."""
    if isinstance(model, ShapeModel):
        return False
    is_recognised = isinstance(model, Model) and model.recognised_classes is not None
    return not (is_recognised and all(getattr(spec, name) == getattr(SearchSpec(), name) for name in FITTED_TO))


def _others(
    model: Calibratable, own_count: int, silhouettes: Sequence[Lines] | None, random: np.random.Generator
) -> list[Example]:
    silhouettes = silhouettes or trials.other_silhouettes(model.class_names)
    side = examples.PUBLISHED_SIDE if isinstance(model, ShapeModel) else CANVAS
    foreign_count = round(trials.FOREIGN_SHARE * own_count) if silhouettes else 0
    return [
        *trials.foreign_examples(silhouettes, foreign_count, side, random),
        *trials.empty_examples(round(trials.EMPTY_SHARE * own_count), random),
    ]


def _fitted(misfit: Callable[[torch.Tensor], torch.Tensor], usual: np.ndarray) -> np.ndarray:
    start = torch.tensor(usual, dtype=torch.float64)
    fit = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([fit], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = misfit(fit) + SHRINKAGE * (fit - start).square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return fit.detach().numpy()
