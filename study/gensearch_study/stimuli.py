"""A study's constellations by name, with what their sets say about them."""

import hashlib
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from gensearch_core.constellation import CANVAS, Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES
from gensearch_core.making import render
from gensearch_core.reading import read_all
from gensearch_core.reading.pictures import PICTURE_SUFFIXES
from gensearch_core.sets import MANIFEST
from gensearch_core.solution import SHIPPED_MODELS, Failure, Solution

Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
_RECIPE = ("dataset", "split", "noise", "seed")
_MAX_PICTURE_BYTES = 4 * MAX_FILE_BYTES  # of all the pictures in one set, once unpacked
_TRIAL_PREFIX = re.compile(r"^\d{4}_(?:[^_]+_){4}\d+_")  # model-vs-human's: 0001_edg_s01_0_oven_00_


@dataclass
class Stimuli:
    """The stimuli of a study. Every dictionary goes by a stimulus's name."""

    constellations: dict[str, Constellation] = field(default_factory=dict)
    levels: dict[str, str] = field(default_factory=dict)
    class_names: tuple[str, ...] = ()
    pictures: dict[str, np.ndarray] = field(default_factory=dict)  # of those that are not shown as their dots
    truths: dict[str, str | None] = field(default_factory=dict)  # of those whose label is not among `class_names`
    recipes: list[dict[str, Any]] = field(default_factory=list)  # how each set was made, as far as it says
    masks: dict[str, np.ndarray] = field(default_factory=dict)  # the object's region, as a boolean canvas

    def picture(self, name: str) -> np.ndarray:
        """Return what is shown: grey or RGB uint8, as high as the canvas."""
        return self.pictures[name] if name in self.pictures else render(self.constellations[name].dots)

    def first(self, count: int | None) -> "Stimuli":
        """Return only the first `count` stimuli, or all for None."""
        return replace(self, constellations=dict(islice(self.constellations.items(), count)))

    def with_classes(self, class_names: tuple[str, ...], *, are_numbered: bool) -> "Stimuli":
        """Return the stimuli with a model's classes. Unless the set's labels number those, it keeps its own truths."""
        if are_numbered:
            return replace(self, class_names=class_names)
        unnumbered = {
            name: replace(item, true_label=None, true_name=self.truth(name) if self.class_names else item.true_name)
            for name, item in self.constellations.items()
        }
        # A truth that the model cannot name is a class too, so that its trials count as the model's errors.
        known = set(map(str.casefold, class_names))
        truths = dict.fromkeys(item.true_name for item in unnumbered.values())
        lacking = [truth for truth in truths if truth and truth.casefold() not in known]
        return replace(self, constellations=unnumbered, class_names=(*class_names, *lacking))

    def add(self, item: Constellation) -> None:
        """Add a stimulus, with the level that its folder or its name states.

        Raises:
            InputError: If another stimulus has its name.
        """
        known = self.constellations.setdefault(item.name, item)
        if not np.array_equal(known.dots, item.dots):
            raise InputError(f"{item.name}: two different stimuli have this name; rename one")
        if item.level is not None:
            self.levels.setdefault(item.name, item.level)
        elif level := re.search(r"level[_-]?(\d+)", item.name):
            self.levels.setdefault(item.name, level[1])

    def add_all_solved(self, solutions: Sequence[Solution]) -> None:
        """Add solved stimuli. If `auto` chose digits or clothes for most of them, that model counts as named."""
        shipped = [each.answer.provenance for each in solutions if each.answer.provenance.model in SHIPPED_MODELS]
        counts = Counter(source.class_names for source in shipped)
        usual_classes = next((names for names, count in counts.items() if count > len(solutions) / 2), ())
        for solution in solutions:
            self.add_solved(solution, usual_classes)

    def add_solved(self, solution: Solution, usual_classes: tuple[str, ...] = ()) -> None:
        """Add a solved stimulus. The model's classes become the study's.

        Where the model's classes are not those that the set's labels number, the truth is kept as a word.

        Args:
            solution: Its solution.
            usual_classes: Those of the model that answered most of its set, which name a label that has no name.
        """
        item = solution.constellation
        source = solution.answer.provenance
        self.add(item)
        numbered_name = _name_of_label(item, source.class_names)
        is_foreign = source.model in SHIPPED_MODELS and item.true_name not in (None, numbered_name)
        is_chosen_or_library = bool(solution.history[0].leader_names)
        if is_foreign or (is_chosen_or_library and source.class_names != usual_classes):
            self.truths[item.name] = _true_word(solution, usual_classes)
            words = [*self.class_names, solution.label_name, self.truths[item.name]]
            self.class_names = tuple(dict.fromkeys(filter(None, words)))
        else:
            self.class_names = source.class_names

    def find(self, name: str) -> Constellation | None:
        """Return the stimulus of this name, in any letter case, or None."""
        if name in self.constellations:
            return self.constellations[name]
        return next((item for known, item in self.constellations.items() if known.casefold() == name.casefold()), None)

    def frame(self, name: str) -> Frame:
        """Return where a stimulus lay in its file. An unknown one is taken to be just the canvas."""
        item = self.find(name)
        return item.frame if item else Frame()

    def truth(self, name: str) -> str | None:
        """Return the name of a stimulus's true class, or None if it is not known."""
        if name in self.truths:
            return self.truths[name]
        item = self.constellations.get(name)
        if item is None or item.true_label is None:
            return item.true_name if item else None
        if item.true_label < len(self.class_names):
            return self.class_names[item.true_label]
        return item.true_name or str(item.true_label)


def read_stimuli(sources: Paths) -> Stimuli:
    """Read sets, folders and pictures, and name their stimuli as `gensearch solve` does.

    Raises:
        InputError: If a stimulus cannot be read, two share a name, or the sets have different classes.
    """
    stimuli = Stimuli()
    for path in as_paths(sources):
        items = list(read_all(path))
        for item in items:
            if isinstance(item, Failure):
                raise InputError(item.error)
            stimuli.add(item)
        names = [item.name for item in items]
        _describe(stimuli, path, names)
        # A folder may hold sets, whose stimuli are named SET_0, SET_1 and so on.
        for inner_set in sorted(path.glob("[!.]*.npz")):
            _describe(stimuli, inner_set, [name for name in names if name.rpartition("_")[0] == inner_set.stem])
    return stimuli


def joined(sets: Sequence[Stimuli]) -> Stimuli:
    """Return the stimuli of several sets that share the first one's classes."""
    whole = replace(sets[0], constellations={}, levels={}, pictures={}, masks={})
    for part in sets:
        whole.constellations |= part.constellations
        whole.levels |= part.levels
        whole.pictures |= part.pictures
        whole.masks |= part.masks
    return whole


def stimulus_name(cell: str) -> str:
    """Return the name in a cell that may hold a path or an address."""
    name = re.split(r"[/\\]", cell.strip())[-1]
    stem, dot, suffix = name.rpartition(".")
    if (dot + suffix).lower() in PICTURE_SUFFIXES:
        name = stem
    return _TRIAL_PREFIX.sub("", name)


def fingerprint(item: Constellation) -> str:
    """Return a hash of the dots, which tells apart two stimuli of one name."""
    return hashlib.sha256(json.dumps(sorted(item.dots.tolist())).encode()).hexdigest()[:16]


def as_paths(sources: Paths) -> list[Path]:
    """Return one path or several as a list."""
    if isinstance(sources, str | PathLike):
        return [Path(sources)]
    return [Path(source) for source in sources]


def _name_of_label(item: Constellation, class_names: tuple[str, ...]) -> str | None:
    """What these classes call a stimulus's true class, if it is one of them."""
    if item.true_label is None:
        return item.true_name if item.true_name in class_names else None
    return class_names[item.true_label] if 0 <= item.true_label < len(class_names) else None


def _true_word(solution: Solution, usual_classes: tuple[str, ...]) -> str | None:
    """The true class in words. A number that nothing names gives None, or every participant would be scored wrong."""
    item = solution.constellation
    if item.true_name is None and usual_classes:
        return _name_of_label(item, usual_classes)
    if solution.correct is None:
        return item.true_name
    return solution.label_name if solution.correct else solution.true_name


def _describe(stimuli: Stimuli, path: Path, names: list[str]) -> None:
    """Adds what a set says of its own stimuli."""
    details = _details(path)
    if classes := tuple(map(str, details.get("class_names", ()))):
        if stimuli.class_names not in ((), classes):
            raise InputError(f"{path}: has other classes than the sets before it; use them apart")
        stimuli.class_names = classes
    if recipe := {key: details[key] for key in _RECIPE if key in details}:
        stimuli.recipes.append(recipe)
    if "level" in details:
        stimuli.levels |= dict.fromkeys(names, str(details["level"]))
    if (pictures := _pictures(path, "pictures", len(names))) is not None:
        stimuli.pictures |= dict(zip(names, pictures, strict=True))
    if (masks := _pictures(path, "masks", len(names))) is not None:
        stimuli.masks |= dict(zip(names, masks > 0, strict=True))


def _pictures(path: Path, key: str, count: int) -> np.ndarray | None:
    """What an experiment's set shows in place of its dots, or its masks."""
    if path.suffix.lower() != ".npz":
        return None
    with np.load(path) as archive:
        if not {"format_version", key} <= set(archive):
            return None
        if archive.zip.getinfo(f"{key}.npy").file_size <= _MAX_PICTURE_BYTES:
            with suppress(ValueError, BadZipFile, zlib.error):
                pictures: np.ndarray = archive[key]
                is_picture = pictures.ndim == 3 or pictures.shape[3:] == (3,)
                if pictures.dtype == np.uint8 and is_picture and pictures.shape[:2] == (count, CANVAS):
                    return pictures
    raise InputError(f"{path}: its {key} are damaged or too large; make the set again")


def _details(path: Path) -> dict[str, Any]:
    """What `gensearch make` noted about a set."""
    if path.suffix.lower() == ".npz":
        with np.load(path) as archive:
            if "format_version" not in archive:  # another program wrote it
                return {}
            return {key: archive[key].tolist() for key in ("level", "class_names", *_RECIPE) if key in archive}
    folder = path if path.is_dir() else path.parent
    manifest = folder / MANIFEST
    return json.loads(manifest.read_bytes()) if manifest.exists() else {}
