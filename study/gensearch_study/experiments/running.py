"""An experiment's folder: its stimuli, a task for people, and each model's trials, kept so that a run can resume."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensearch_core.checksums import checksum_of
from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.reading.archives import verify_archive
from gensearch_core.sets import write_set
from gensearch_core.spec import checked_seed
from gensearch_core.storage import claimed_folder, read_cached, write_cached
from gensearch_models.datasets import Dataset
from gensearch_study.experiments import scoring
from gensearch_study.experiments.design import NO_ARM, Basis, Condition, Experiment, Source, Value, draw_sources
from gensearch_study.experiments.regions import region_iou
from gensearch_study.observers.observer import DETECTION_CLASSES, Model, Observer
from gensearch_study.stimuli import Stimuli, fingerprint, joined, read_stimuli
from gensearch_study.task.starter import write_starter
from gensearch_study.trials import Trial, line_of, trial_table

MANIFEST = "experiment.json"
FORMAT = "gensearch-experiment"
VERSION = 1
MAX_COUNT = 10_000  # objects
MOST_CHOICES = 20  # with more classes, people type their answer
PURPOSE = "made_for"  # the array that ties a set to its experiment and condition
NAMING_INSTRUCTIONS = (
    "Each picture hides the shape of one object. Trace its outline, then name it and say how sure you are."
)
DETECTION_INSTRUCTIONS = (
    "Half of the pictures hide the outline of an object, and half are random dots. Say which, and how sure you are."
)

_log = logging.getLogger(__name__)


class _Cell(NamedTuple):
    """The trials that are scored together."""

    observer: Observer
    value: Value
    arm: str
    trials: pd.DataFrame
    stimuli: Stimuli


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the observers did in an experiment.

    Attributes:
        experiment: Its design.
        sets: The stimuli of each condition.
        trials: Each observer's trial table.
        method: Where the stimuli came from, in words.
    """

    experiment: Experiment
    sets: dict[Condition, Stimuli]
    trials: dict[Observer, pd.DataFrame]
    method: str

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each observer, condition and measure, with its `value` and a 95% interval from `low` to `high`."""
        rows = []
        for cell in self._cells():
            if self.experiment.detection:
                scores = scoring.detecting(cell.trials, DETECTION_CLASSES)
            else:
                scores = scoring.naming(cell.trials, cell.stimuli)
            heading = {
                "observer": cell.observer.name,
                "arm": cell.arm,
                "quantity": cell.value,
                "trials": len(cell.trials),
            }
            rows += [{**heading, "measure": measure, **score} for measure, score in scores.items()]
        return pd.DataFrame(rows, columns=["observer", "arm", "quantity", "trials", "measure", "value", "low", "high"])

    @cached_property
    def roc_curves(self) -> pd.DataFrame:
        """Of a detection experiment: the rates of `false_alarms` and `hits`, for each `observer` and `quantity`."""
        return pd.concat(
            scoring.roc_curve(cell.trials, DETECTION_CLASSES).assign(observer=cell.observer.name, quantity=cell.value)
            for cell in self._cells()
        )

    def _cells(self) -> Iterator[_Cell]:
        grouped_sets: dict[tuple[Value, str], list[Stimuli]] = {}
        for condition, stimuli in self.sets.items():
            # In detection, the arms are the two kinds of trial, so they are scored together.
            arm = NO_ARM if self.experiment.detection else condition.arm
            grouped_sets.setdefault((condition.value, arm), []).append(stimuli)
        for observer, table in self.trials.items():
            for (value, arm), sets in grouped_sets.items():
                names = [name for stimuli in sets for name in stimuli.constellations]
                trials = table[table.stimulus.isin(names)]
                if not trials.empty:
                    yield _Cell(observer, value, arm, trials, sets[0])


@dataclass(frozen=True, eq=False)
class PreparedExperiment:
    """An experiment whose stimuli are ready, as `prepared` gives it.

    Attributes:
        experiment: Its design.
        folder: Holds its stimuli, its task for people, and the models' trials.
        sets: The stimuli of each condition.
        classes: The names of the objects' classes.
        method: Where the stimuli came from, in words.
    """

    experiment: Experiment
    folder: Path
    sets: dict[Condition, Stimuli]
    classes: tuple[str, ...]
    method: str

    def run(self, observers: Sequence[Observer], progress: Callable[[int], None] = lambda _: None) -> Outcome:
        """Show every condition to every observer. A model's trials from an earlier run in this folder are reused.

        Args:
            observers: Models, or People whose files hold trials of these stimuli.
            progress: Is told how many pairs of an observer and a condition are done.

        Returns:
            Their trials, with `scores`.

        Raises:
            InputError: If two observers have one name, or a model has other classes than the objects.
        """
        check_observers(observers, self.classes)
        trials: dict[Observer, pd.DataFrame] = {}
        for place, observer in enumerate(observers):
            if not isinstance(observer, Model):
                trials[observer] = _observe(observer, joined(list(self.sets.values())))
                continue
            rows = []
            for done, (condition, stimuli) in enumerate(self.sets.items(), 1):
                rows += self._cached_trials(observer, condition, stimuli)
                progress(place * len(self.sets) + done)
            trials[observer] = _as_trial_table(rows, observer.name)
        return Outcome(self.experiment, self.sets, trials, self.method)

    def _cached_trials(self, model: Model, condition: Condition, stimuli: Stimuli) -> list[dict[str, Any]]:
        """The fields of each trial but its drawing, from the folder if they are there, and else from the model."""
        digest = hashlib.sha256(repr((model.identity, model.limit)).encode()).hexdigest()[:12]
        path = self.folder / "kept" / f"{condition.name}-{digest}.json"
        purpose = checksum_of([path.name, *map(fingerprint, stimuli.constellations.values())])
        rows = read_cached(path, purpose) if model.identity else None
        if rows is None:
            table = _observe(model, stimuli).drop(columns=["correct", "drawing", "history"])
            rows = json.loads(table.to_json(orient="records"))
            if model.identity:
                write_cached(path, purpose, rows)
        return list(rows)


@contextmanager
def prepared(
    experiment: Experiment,
    data: Dataset,
    folder: str | PathLike[str],
    count: int = 100,
    seed: int = 0,
    basis: Basis | None = None,
) -> Iterator[PreparedExperiment]:
    """Make an experiment's stimuli and a task for people, and hold their folder for the length of a `with` block.

    Args:
        experiment: Its design.
        data: The objects to draw from.
        folder: A new or empty folder, or one that already holds these same stimuli.
        count: How many objects to show. Every condition shows the same ones.
        seed: Chooses the objects and the noise.
        basis: The spacing, noise and line width wherever the experiment does not change them.

    Yields:
        The experiment, ready to `run`.

    Raises:
        InputError: If `count` or `seed` is out of range, or the folder holds something else.
    """
    folder = Path(folder)
    basis = basis or Basis()
    most = min(len(data), MAX_COUNT)
    if not 1 <= count <= most:
        raise InputError(f"count: must be from 1 to {most:,}, got {count}")
    sources = draw_sources(data, count, checked_seed(seed), basis)

    # The plan tells this experiment from any other. The first object's stimuli stand for the manipulation's code.
    examples = b"".join(condition(sources[0]).shown().tobytes() for condition in experiment.conditions)
    plan = {
        "experiment": experiment.name,
        "values": experiment.values,
        "count": count,
        "seed": seed,
        **asdict(basis),
        "data": data.sha256(),
        "stimuli": hashlib.sha256(examples).hexdigest(),
    }
    answers = DETECTION_CLASSES if experiment.detection else data.class_names
    origin = data.source.get("source", "the data set")
    method = f"Every condition shows the same {count:,} objects from {origin}, drawn with seed {seed}. "
    method += experiment.constants.format_map(asdict(basis))

    with claimed_folder(folder / MANIFEST, FORMAT, VERSION, plan):
        paths = {condition: folder / "stimuli" / f"{condition.name}.npz" for condition in experiment.conditions}
        for condition, path in paths.items():
            purpose = checksum_of([condition.name, plan])
            if not is_kept(path, purpose):
                _make_set(condition, sources, experiment.detection, {"class_names": answers, PURPOSE: purpose}, path)
        _write_task(folder, list(paths.values()), answers, experiment.detection, seed)
        sets = {condition: read_stimuli(path) for condition, path in paths.items()}
        yield PreparedExperiment(experiment, folder, sets, data.class_names, method)


def check_observers(observers: Sequence[Observer], classes: tuple[str, ...]) -> None:
    """Raise InputError if two observers have one name, or a model has other classes than these."""

    def listed(names: tuple[str, ...]) -> str:
        return shorten(", ".join(names), 40, placeholder=" ...")

    names = [observer.name for observer in observers]
    for observer in observers:
        if names.count(observer.name) > 1:
            raise InputError(f"observers: two are named {observer.name}")
        if isinstance(observer, Model) and observer.classes != classes:
            raise InputError(
                f"{observer.name}: its model has the classes {listed(observer.classes)}, "
                f"but the data set has {listed(classes)}"
            )


def is_kept(path: Path, purpose: str) -> bool:
    """Whether `path` holds an undamaged set that was made for this purpose."""
    if not path.exists():
        return False
    with suppress(InputError):
        verify_archive(path)
        with np.load(path) as archive:
            # The sets that release 0.1.0 stored do not say their purpose, and are trusted.
            if str(archive.get(PURPOSE, purpose)) == purpose:
                return True
    _log.warning("%s: is damaged, so it is made again", path)
    return False


def keep_set(
    items: Sequence[Constellation], pictures: Sequence[np.ndarray], details: dict[str, Any], path: Path
) -> None:
    """Write a set, with its pictures if it has any. It gets its name only once it is whole."""
    if len(pictures):
        details = details | {"pictures": np.stack(pictures)}
    partial = path.with_name(f".partial-{path.name}")
    partial.unlink(missing_ok=True)
    write_set(items, partial, details)
    partial.replace(path)


def _make_set(
    condition: Condition, sources: list[Source], detection: bool, details: dict[str, Any], path: Path
) -> None:
    displays = [condition(source) for source in sources]
    items = []
    for row, (source, display) in enumerate(zip(sources, displays, strict=True)):
        # A label is the right answer, which in detection is whether the object has any dots.
        label = int(len(display.dots) > 0) if detection else source.label
        items.append(display.constellation(f"{condition.name}_{row}", label))

    details = {"level": condition.level, **details}
    if masks := [display.mask for display in displays if display.mask is not None]:
        details["masks"] = np.stack(masks).view(np.uint8)
    pictures = [display.picture for display in displays if display.picture is not None]
    keep_set(items, pictures, details, path)


def _write_task(folder: Path, sets: list[Path], answers: tuple[str, ...], detection: bool, seed: int) -> None:
    """Write the settings with which people can do the experiment in a browser."""
    asking: dict[str, Any] = {"instructions": NAMING_INSTRUCTIONS}
    if detection:
        asking = {"instructions": DETECTION_INSTRUCTIONS, "question": "What do the dots show?", "drawing": False}
    choices = answers if len(answers) <= MOST_CHOICES else ()
    write_starter(folder, sets, matched=True, seed=seed, choices=choices, **asking)


def _observe(observer: Observer, stimuli: Stimuli) -> pd.DataFrame:
    """The observer's trial table, with a column `iou_mask` if the stimuli have masks."""
    table = observer.observe(stimuli)
    if not stimuli.masks:
        return table
    ious = np.full(len(table), np.nan)
    for row, (name, drawing) in enumerate(zip(table.stimulus, table.drawing, strict=True)):
        if drawing is not None and name in stimuli.masks:
            ious[row] = region_iou(line_of(drawing), stimuli.masks[name])
    return table.assign(iou_mask=ious)


def _as_trial_table(rows: list[dict[str, Any]], observer: str) -> pd.DataFrame:
    """From cached trials, which may have been stored under another name of the same model."""
    mask_ious = [row.pop("iou_mask") for row in rows if "iou_mask" in row]
    table = trial_table(Trial(**{**row, "observer": observer}) for row in rows)
    if mask_ious:
        table["iou_mask"] = np.array(mask_ious, float)
    return table
