"""What an experiment is: a function that shows one object under one condition, and the conditions to try."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import cleandoc
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.making import LEVEL, NOISE, check_recipe, combine, noise_dots, render, thin
from gensearch_core.outline import outline_of
from gensearch_core.spec import SETTINGS, SearchSpec
from gensearch_models.datasets import Dataset, load_dataset

Value: TypeAlias = float | str  # of the manipulated quantity
NO_DOTS = np.empty((0, 2), np.int32)
NO_ARM = ""
USUAL_CONSTANTS = "Unless they are what is changed, the dots' spacing is {level} pixels and the noise rate {noise:g}."


@dataclass(frozen=True)
class Basis:
    """What stays the same in every condition, unless it is the thing that is changed.

    Attributes:
        level: The spacing of the object's dots, in pixels.
        noise: The chance that a pixel is a noise dot.
        line_width: Of a grating's lines, in pixels.

    Raises:
        InputError: If one of them is out of range.
    """

    level: int = LEVEL
    noise: float = NOISE
    line_width: int = 1

    def __post_init__(self) -> None:
        check_recipe(self.level, self.noise)
        if self.line_width < 1:
            raise InputError(f"line width: must be at least 1, got {self.line_width}")


@dataclass(frozen=True, eq=False)
class Source:
    """One object, from which a manipulation makes a stimulus. Its random numbers are the same in every condition.

    Attributes:
        image: The data set's image of it.
        label: The number of its class.
        classes: How many classes the data set has.
        seed: The experiment's seed, and the object's place in the set.
        basis: The usual spacing and noise.
    """

    image: np.ndarray
    label: int
    classes: int
    seed: tuple[int, int]
    basis: Basis = field(default_factory=Basis)

    @cached_property
    def outline(self) -> np.ndarray:
        """The object's outline, as a boolean canvas."""
        return outline_of(self.image)

    def dots(self) -> np.ndarray:
        """The outline thinned to dots at the usual spacing, as rows of (x, y)."""
        return thin(self.outline, self.basis.level)

    def noise(self, rate: float | None = None) -> np.ndarray:
        """Noise dots as rows of (x, y), just as `gensearch make` draws them for this seed and place.

        Args:
            rate: The chance that a pixel is a noise dot. The default is that of the basis.

        Returns:
            The same dots at every call with the same rate.
        """
        seed, place = self.seed
        random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(place,)))
        return noise_dots(self.basis.noise if rate is None else rate, random)

    def random(self) -> np.random.Generator:
        """Random numbers for the manipulation, apart from the noise's. Every call starts the same stream again."""
        seed, place = self.seed
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(place, 1)))


def draw_sources(data: Dataset, count: int, seed: int, basis: Basis) -> list[Source]:
    """The `count` objects that `gensearch make` draws with this seed. A smaller set is the start of a larger one."""
    rows = np.random.default_rng(seed).permutation(len(data))[:count]
    return [
        Source(data.images[row], int(data.labels[row]), len(data.class_names), (seed, place), basis)
        for place, row in enumerate(rows)
    ]


@dataclass(frozen=True, eq=False)
class Display:
    """One stimulus, as a manipulation returns it.

    Attributes:
        dots: The object's dots, as rows of (x, y) on the 160 x 160 canvas.
        distractors: All other dots, likewise.
        picture: A grey or RGB uint8 array to show in place of the dots. Then only GenSearch is given the dots.
        mask: The object's region as a boolean canvas, against which drawings are scored.
    """

    dots: np.ndarray
    distractors: np.ndarray = field(default_factory=lambda: NO_DOTS)
    picture: np.ndarray | None = None
    mask: np.ndarray | None = None

    def constellation(self, name: str, label: int) -> Constellation:
        """All its dots, as a constellation with this name and true label."""
        return combine(self.dots, self.distractors, name, label)

    def shown(self) -> np.ndarray:
        """What an observer sees: the picture, or else the dots."""
        if self.picture is not None:
            return self.picture
        return render(np.vstack([self.dots, self.distractors]))


Manipulation: TypeAlias = Callable[..., Display]  # of a Source, a value and, if the experiment has arms, an arm


@dataclass(frozen=True)
class Condition:
    """A manipulation at one value, in one arm. Call it with a Source to get that object's stimulus."""

    manipulation: Manipulation
    value: Value
    arm: str = NO_ARM

    @property
    def level(self) -> str:
        """What the trial table calls it, such as "vertical 8"."""
        value = self.value if isinstance(self.value, str) else format(self.value, "g")
        return f"{self.arm} {value}".strip()

    @property
    def title(self) -> str:
        """Its level after the experiment's name, such as "gratings vertical 8"."""
        return f"{self.manipulation.__name__} {self.level}"

    @property
    def name(self) -> str:
        """Its title for use in a file's name."""
        return self.title.replace(" ", "-")

    def __call__(self, source: Source) -> Display:
        if self.arm:
            return self.manipulation(source, self.value, self.arm)
        return self.manipulation(source, self.value)


class Choice(NamedTuple):
    """Which objects the user asked for, with --dataset, --data, --count and --seed."""

    dataset: str
    split: str  # "train" or "test"
    folder: Path | None
    size: int
    seed: int


def labelled_images(choice: Choice) -> Dataset:
    """The objects of most experiments: a split of an ordinary data set."""
    return load_dataset(choice.dataset, choice.split, choice.folder)


@dataclass(frozen=True)
class Experiment:
    """A manipulation, and the conditions in which to try it.

    Attributes:
        manipulation: A function of a Source, a value and, if there are arms, an arm, which returns a Display. Its
            name is the experiment's, and its docstring introduces the report.
        quantity: What is changed, as the label of an x axis.
        values: Those of the quantity to try.
        arms: The names of the variants that are compared at each value.
        limits: The lowest and highest value that a user may ask for. Without them, only `values` are allowed.
        lesson: What a ResNet is trained on, if not on ordinary constellations.
        search: Settings that GenSearch should not work out from the dots.
        detection: Whether observers are asked if there is an object, and not which it is.
        constants: A sentence for the report's methods, which may name the fields of Basis in braces.
        objects: Gives the objects that the user chose.
        model: The model that GenSearch should use, if the objects are not a data set's.
    """

    manipulation: Manipulation
    quantity: str
    values: Sequence[Value]
    arms: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    lesson: Condition | None = None
    search: Mapping[str, float | str] = field(default_factory=dict)
    detection: bool = False
    constants: str = USUAL_CONSTANTS
    objects: Callable[[Choice], Dataset] = labelled_images
    model: str | None = None

    @property
    def name(self) -> str:
        """That of its manipulation."""
        return self.manipulation.__name__

    @property
    def description(self) -> str:
        """Its manipulation's docstring, on one line."""
        return " ".join(cleandoc(self.manipulation.__doc__ or "").split())

    @property
    def conditions(self) -> list[Condition]:
        """Every value in every arm."""
        return [Condition(self.manipulation, value, arm) for arm in self.arms or (NO_ARM,) for value in self.values]

    def adapted(self, spec: SearchSpec) -> SearchSpec:
        """`spec` with this experiment's `search` settings, except where it states its own."""
        unstated = {name: value for name, value in self.search.items() if getattr(spec, name) == SETTINGS[name].default}
        return spec.with_settings(**unstated)

    def with_values(self, texts: Sequence[str]) -> "Experiment":
        """The same experiment with other values, as a user typed them.

        Raises:
            InputError: If one of them is not allowed.
        """
        values = [self._parse_value(text) for text in texts]
        return replace(self, values=tuple(dict.fromkeys(values)))

    def lessons(self, text: str) -> list[Condition]:
        """The conditions that a user names for training: "13", with an arm "vertical-8", or "each".

        Raises:
            InputError: If the arm or the value is not allowed.
        """
        # Noise alone has no class to learn.
        arms = [arm for arm in self.arms if not (self.detection and arm == "noise")] or [NO_ARM]
        if text == "each":
            return [condition for condition in self.conditions if condition.arm in arms]
        if not self.arms:
            return [Condition(self.manipulation, self._parse_value(text))]
        arm, _, value = text.partition("-")
        if arm not in arms:
            raise InputError(f"{self.name}: a network trains on ARM-VALUE, with {' or '.join(arms)}, got {text!r:.40}")
        return [Condition(self.manipulation, self._parse_value(value), arm)]

    def _parse_value(self, text: str) -> Value:
        kind = type(self.values[0])
        with suppress(ValueError):
            value = kind(text)
            if self._allows(value):
                return value
        if self.limits:
            number = "a whole number" if kind is int else "a number"
            allowed = f"{number} from {self.limits[0]:g} to {self.limits[1]:g}"
        else:
            allowed = f"one of {', '.join(map(str, self.values))}"
        raise InputError(f"{self.name}: a value must be {allowed}, got {text!r:.40}")

    def _allows(self, value: Value) -> bool:
        if self.limits:
            return self.limits[0] <= float(value) <= self.limits[1]
        return value in self.values
