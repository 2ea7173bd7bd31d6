"""Every setting of a search, and the named presets."""

import dataclasses
import difflib
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_GENERATIONS, MAX_POPULATION, MAX_SEED


def _choice(default: str, *others: str) -> Any:
    return dataclasses.field(default=default, metadata={"choices": (default, *others)})


def _number(default: float, least: float, most: float) -> Any:
    return dataclasses.field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class SearchSpec:
    """Frozen and validated once. docs/method.md says what each setting does."""

    method: str = _choice("genetic", "pygad", "gradient")
    generator: str = _choice("conditional", "plain")
    fitness: str = _choice("likelihood", "chain", "count")
    population: int = _number(300, 2, MAX_POPULATION)
    generations: int = _number(20, 0, MAX_GENERATIONS)
    parent_share: float = _number(0.2, 0.001, 1)
    voters: int = _number(30, 1, 1_000)
    alternatives: int = _number(4, 0, 20)
    canny_low: int = _number(40, 0, 2_040)
    canny_high: int = _number(120, 0, 2_040)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if self.canny_low > self.canny_high:
            raise InputError(f"canny_low: must not exceed canny_high ({self.canny_high}), got {self.canny_low}")

    @property
    def parents(self) -> int:
        return max(1, round(self.population * self.parent_share))

    def with_settings(self, **settings: Any) -> "SearchSpec":
        """A copy with some settings changed. A setting given as None stays as it is."""
        for name in settings.keys() - SETTINGS.keys():
            close = difflib.get_close_matches(name, SETTINGS, 1)
            raise InputError(f"{name}: no such setting" + (f"; did you mean {close[0]}?" if close else ""))
        return dataclasses.replace(self, **{name: value for name, value in settings.items() if value is not None})


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if field.type is str:
        if value not in field.metadata["choices"]:
            raise InputError(f"{field.name}: must be one of {', '.join(field.metadata['choices'])}, got {value!r:.40}")
        return value
    least, most = field.metadata["range"]
    kind, in_words = (Integral, "a whole number") if field.type is int else (Real, "a number")
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:
        raise InputError(f"{field.name}: must be {in_words} from {least} to {most}, got {value!r:.40}")
    return int(value) if field.type is int else float(value)


SETTINGS = {field.name: field for field in dataclasses.fields(SearchSpec)}

PRESETS = {"default": SearchSpec()}


def resolve_spec(preset: str | SearchSpec = "default", /, **settings: Any) -> SearchSpec:
    """The spec that a preset's name, or another spec, gives once `settings` override it."""
    if isinstance(preset, SearchSpec):
        return preset.with_settings(**settings)
    if preset not in PRESETS:
        raise InputError(f"preset: must be one of {', '.join(PRESETS)}, got {preset!r:.40}")
    return PRESETS[preset].with_settings(**settings)


def checked_seed(seed: int) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed: must be a whole number from 0 to {MAX_SEED}, got {seed!r:.40}")
    return int(seed)
