"""Every setting of a search, and the named presets."""

import dataclasses
import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_GENERATIONS, MAX_KEPT_CANDIDATES, MAX_POPULATION, MAX_SEED
from gensearch_core.setting_values import class_weights, generation_numbers, object_names, part_name, start_rows

# Settings are checked here and not by pydantic, which a spec would have to import for every command, and whose
# messages do not give a setting's whole range.

# The early stop was tuned with these at their defaults.
_SETTLING_KIND = ("method", "generator", "fitness", "operators", "generations", "populations")


def _choice(default: str, *others: str) -> Any:
    return dataclasses.field(default=default, metadata={"choices": (default, *others)})


def _parsed(default: Any, parse: Callable[[Any], Any]) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse})


def _number(default: float, least: float, most: float) -> Any:
    return dataclasses.field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class SearchSpec:
    """Every setting of a search. It cannot be changed once it is made.

    Pass one as `preset`, or give any of its settings as a keyword to `solve`. `PRESETS` has the named ones.

    Raises:
        InputError: A value is out of its range, or two contradict each other.

    Example:
        >>> spec = PRESETS["fast"].with_settings(population=50)
        >>> spec.population, spec.generations == PRESETS["fast"].generations
        (50, True)
    """

    # The reference is made from the line under each setting.

    method: str = _parsed("genetic", part_name)
    """How candidates are searched: `genetic`, `pygad`, `gradient` or a plug-in."""
    generator: str = _choice("conditional", "plain")
    """Which of the model's generators draws. Only a conditional one has genes for the class."""
    fitness: str = _parsed("likelihood", part_name)
    """How an outline is scored: `likelihood`, `chain`, `count` or a plug-in."""
    population: int = _number(240, 2, MAX_POPULATION)
    """Children in each generation."""
    generations: int = _number(14, 0, MAX_GENERATIONS)
    """The most generations to breed. Giving it turns the early stop off."""
    warm_start: int = _number(60_000, 0, 200_000)
    """Stored outlines to start from; 0 starts at random."""

    parent_share: float = _number(0.2, 0.001, 1)
    """The share of the population that breeds."""
    islands: int = _number(4, 0, 100)
    """While other classes wait, no class takes more than one part in so many of the parents; 0 sets no limit."""
    operators: str = _choice("drift", "paper")
    """How children are made."""
    drift_start: float = _number(0.3, 0, 1)
    """A child's step in the first generation."""
    drift_end: float = _number(0.15, 0, 1)
    """A child's step in the last generation."""
    crossover_probability: float = _number(0.01, 0, 1)
    """The chance that a parent is offered for crossover, as in PyGAD."""
    mutation_probability: float = _number(0.5, 0, 1)
    """The chance that a gene mutates, with the paper's operators or PyGAD."""
    mutation_range: float = _number(1.0, 0.001, 10)
    """The largest mutation."""

    pool: int = _number(60, 1, 1_000)
    """Candidates counted in the class shares."""
    voters: int = _number(60, 1, 1_000)
    """Candidates that vote. They are the fittest of the `pool`, so no more than that many do."""
    vote_memory: float = _number(0.95, 0, 1)
    """The share of earlier votes that is kept."""
    alternatives: int = _number(4, 0, 20)
    """Other classes whose best candidates are kept."""

    canny_low: int = _number(40, 0, 2_040)
    """Canny's lower threshold."""
    canny_high: int = _number(120, 0, 2_040)
    """Canny's upper threshold."""
    level: int = _number(0, 0, 80)
    """The spacing of the object's dots, in pixels; 0 works it out from the dots."""
    noise: float = _number(0.0, 0, 0.1)
    """The chance that a pixel is a noise dot; 0 works it out from the dots."""
    chain_reach: int = _number(3, 1, 10)
    """For `chain`, an outline touches a dot that is closer than so many pixels."""
    chain_gap: int = _number(15, 1, 230)
    """For `chain`, two dots in a row count if they are closer than so many pixels."""
    contour_limit: int = _number(10, 0, 1_000)
    """Contours that `chain` allows."""
    contour_penalty: float = _number(0.0, 0, 100)
    """What `chain` takes off for having more contours than that."""

    pygad_selection: str = _choice("sss", "rws", "sus", "rank", "random", "tournament")
    """How PyGAD chooses parents."""
    pygad_crossover: str = _choice("uniform", "single_point", "two_points", "scattered", "none")
    """How PyGAD mixes two parents."""
    pygad_mutation: str = _choice("random", "swap", "inversion", "scramble", "adaptive", "none")
    """How PyGAD changes a child."""

    gradient_steps: int = _number(5_000, 1, 50_000)
    """The steps of gradient descent, over all generations together."""
    rate_low: float = _number(0.01, 0, 10)
    """The lowest learning rate."""
    rate_high: float = _number(0.5, 0, 10)
    """The highest learning rate."""
    rate_rise: int = _number(1_000, 1, 50_000)
    """The steps that the learning rate takes to rise from the lowest to the highest."""

    pose: str = _choice("auto", "fixed", "free", "any")
    """Whether the object may have moved. `any` also allows any turn."""
    tracer: str = _choice("on", "off")
    """Whether the tracer guides the search."""
    classes: tuple[tuple[str, float], ...] = _parsed((), class_weights)
    """A cue: the possible classes, or their weights."""
    start: tuple[tuple[float, ...], ...] = _parsed((), start_rows)
    """Latents to start from; not in the command."""
    populations: tuple[int, ...] = _parsed((), generation_numbers)
    """Generations that keep every candidate."""
    decision_threshold: float = _number(20.0, 0.001, 10_000)
    """The lead that ends the time to decide."""
    names: tuple[str, ...] = _parsed((), object_names)
    """What `open` chooses among."""
    settle: str = _choice("auto", "on", "off")
    """Whether the search may stop early."""
    recogniser: str = _choice("on", "off")
    """Whether the recogniser proposes classes and poses. It reads the trace, so it needs the tracer on."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if self.canny_low > self.canny_high:
            raise InputError(f"canny_low: must not exceed canny_high ({self.canny_high}), got {self.canny_low}")
        if any(not -self.generations - 1 <= number <= self.generations for number in self.populations):
            raise InputError(f"populations: the generations run from 0 to {self.generations}")
        if self.populations and self.settle == "on":
            raise InputError("populations: needs every generation, so `settle` must not be on")
        if len(self.populations) * self.population > MAX_KEPT_CANDIDATES:
            raise InputError(f"populations: their number times the population must not exceed {MAX_KEPT_CANDIDATES:,}")

    @property
    def settles(self) -> bool:
        """Whether the search may stop early. `auto` lets only the kind for which that was tuned."""
        is_tuned = all(getattr(self, name) == SETTINGS[name].default for name in _SETTLING_KIND)
        return self.settle == "on" or (self.settle == "auto" and is_tuned)

    def keeps_population(self, generation: int) -> bool:
        """Whether `populations` lists a generation, counting from the start or from the end."""
        return generation in self.populations or generation - self.generations - 1 in self.populations

    @property
    def parents(self) -> int:
        """How many candidates breed."""
        return max(1, round(self.population * self.parent_share))

    @property
    def canny(self) -> tuple[int, int]:
        """Both of Canny's thresholds."""
        return self.canny_low, self.canny_high

    def with_settings(self, **settings: Any) -> "SearchSpec":
        """Make a copy with some settings changed.

        Args:
            **settings: The new values, by name. A setting that is given as None stays as it is. Changing to the method
                "gradient" also gives the paper's value to every setting that still has its default.

        Returns:
            The copy.

        Raises:
            InputError: There is no such setting, or a value is out of its range.
        """
        for name in settings.keys() - SETTINGS.keys():
            close = difflib.get_close_matches(name, SETTINGS, 1)
            raise InputError(f"{name}: no such setting" + (f"; did you mean {close[0]}?" if close else ""))
        changes = {name: value for name, value in settings.items() if value is not None}
        if changes.get("method") == "gradient" and self.method != "gradient":
            untouched = (name for name, field in SETTINGS.items() if getattr(self, name) == field.default)
            changes = {name: getattr(PRESETS["paper"], name) for name in untouched} | changes
        if "generations" in changes and self.settle == "auto":  # whoever asks for a number of them gets them all
            changes.setdefault("settle", "off")
        return dataclasses.replace(self, **changes) if changes else self


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if "parse" in field.metadata:
        try:
            return field.metadata["parse"](value)
        except (TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else "cannot be understood"
            raise InputError(f"{field.name}: {cause}, got {value!r:.40}") from None
    if field.type is str:
        if value not in field.metadata["choices"]:
            raise InputError(f"{field.name}: must be one of {', '.join(field.metadata['choices'])}, got {value!r:.40}")
        return value
    least, most = field.metadata["range"]
    kind = Integral if field.type is int else Real
    in_words = "a whole number" if field.type is int else "a number"
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:
        raise InputError(f"{field.name}: must be {in_words} from {least} to {most}, got {value!r:.40}")
    return int(value) if isinstance(value, Integral) and field.type is int else float(value)


SETTINGS = {field.name: field for field in dataclasses.fields(SearchSpec)}

# What a stored search meant by a setting that did not exist yet. Any other missing setting has its default.
_MEANT_WHEN_MISSING = {"pose": "fixed", "tracer": "off", "settle": "off", "recogniser": "off"}

PRESETS = {
    "default": SearchSpec(),
    "fast": SearchSpec(population=150, generations=3),
    "thorough": SearchSpec(population=1_000, generations=10, warm_start=150_000, islands=5, pool=200, voters=200),
    # It uses nothing that was learnt from constellations, unlike the networks with which studies compare it.
    "untrained": SearchSpec(
        population=400, drift_start=0.4, drift_end=0.2, pose="fixed", tracer="off", settle="off", recogniser="off"
    ),
    "paper": SearchSpec(
        generator="plain",
        fitness="chain",
        population=1_000,
        generations=30,
        warm_start=0,
        islands=0,
        operators="paper",
        drift_start=0.4,
        drift_end=0.2,
        pool=30,
        voters=1,
        vote_memory=0,
        pose="fixed",
        tracer="off",
        settle="off",
        recogniser="off",
    ),
}


def stored_spec(settings: Mapping[str, Any]) -> SearchSpec:
    """The spec of a result, a run or a job. It passed its own release's checks, so today's ranges do not apply.

    A setting that it lacks was added since, and takes the value that searches as it did then.
    """
    for name in settings.keys() - SETTINGS.keys():
        raise InputError(f"has the setting {name!r:.40}, which needs a newer GenSearch")
    defaults = {name: field.default for name, field in SETTINGS.items()}
    stored = {name: as_tuples(value) for name, value in settings.items()}
    spec = object.__new__(SearchSpec)
    vars(spec).update(defaults | _MEANT_WHEN_MISSING | stored)
    return spec


def as_tuples(value: Any) -> Any:
    """The same value, with a tuple in place of each list that JSON made."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def resolve_spec(preset: str | SearchSpec = "default", /, **settings: Any) -> SearchSpec:
    """The spec that a preset's name, or another spec, gives once `settings` override it."""
    if isinstance(preset, SearchSpec):
        return preset.with_settings(**settings)
    if preset not in PRESETS:
        raise InputError(f"preset: must be one of {', '.join(PRESETS)}, got {preset!r:.40}")
    return PRESETS[preset].with_settings(**settings)


def checked_seed(seed: int) -> int:
    """As a plain int. Raises InputError if it is no whole number, or is out of range."""
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed: must be a whole number from 0 to {MAX_SEED}, got {seed!r:.40}")
    return int(seed)
