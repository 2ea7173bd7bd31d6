"""A sweep solves one set with every combination of some settings, and with every seed. Here is its plan."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_RUNS, MAX_SET_SIZE
from gensearch_core.spec import SearchSpec, checked_seed, resolve_spec

Grid = Mapping[str, Iterable[Any]]  # the values to try, by the setting's name

MAX_SEARCHES = 1_000_000  # of one sweep: its runs times its stimuli
PRESET = "preset"  # a grid may vary this, although it is not a setting
NOTHING = "none"  # stands for an empty list, such as no cue


class SweepRun(NamedTuple):
    """One pass over a sweep's stimuli.

    Attributes:
        varied: Its value of each setting that the grid varies, as a number or as text.
        spec: All of its settings.
        seed: Its seed.
    """

    varied: dict[str, Any]
    spec: SearchSpec
    seed: int


@dataclass(frozen=True)
class Sweep:
    """The runs of a sweep, as `plan_sweep` makes them.

    Attributes:
        runs: Each combination with each seed. The seed changes fastest, and then the grid's last setting.
        seeds: The seeds of each combination.
    """

    runs: tuple[SweepRun, ...]
    seeds: tuple[int, ...]

    @property
    def specs(self) -> list[SearchSpec]:
        """The settings of each combination."""
        return [run.spec for run in self.runs[:: len(self.seeds)]]

    @property
    def varied(self) -> list[str]:
        """The names of the settings that the grid varies."""
        return list(self.runs[0].varied)

    @property
    def most_stimuli(self) -> int:
        """The size of the largest set that it may solve."""
        return min(MAX_SET_SIZE, MAX_SEARCHES // len(self.runs))


def plan_sweep(grid: Grid | None, seeds: Iterable[int], preset: str | SearchSpec, settings: Mapping[str, Any]) -> Sweep:
    """Check a grid, and list its runs.

    Args:
        grid: The values to try, by the name of a setting, or under "preset" for the names of presets.
        seeds: Each combination is run with each of these.
        preset: The search that each combination changes.
        settings: Changes to the preset that all combinations share.

    Returns:
        The plan, which `stream_sweep` takes.

    Raises:
        InputError: A setting or a seed is not valid or is given twice, or there are no runs or over 1,000.
    """
    grid = {} if grid is None else grid
    if not isinstance(grid, Mapping) or not all(isinstance(name, str) for name in grid):
        raise InputError(f"grid: must give a list of values for each setting's name, got {grid!r:.40}")
    if "seed" in grid or "seed" in settings:
        raise InputError("seed: a sweep takes a list of `seeds`, beside its grid")
    for name in grid:
        if settings.get(name) is not None:
            raise InputError(f"{name}: is both varied and given one value; leave out one of the two")

    choices = {name: _listed(name, values) for name, values in grid.items()}
    checked_seeds = tuple(map(checked_seed, _listed("seeds", seeds)))
    if len(set(checked_seeds)) < len(checked_seeds):
        raise InputError("seeds: has the same seed twice")
    count = math.prod(map(len, choices.values())) * len(checked_seeds)
    if count > MAX_RUNS:
        raise InputError(f"grid: with the seeds it makes {count:,} runs; the limit is {MAX_RUNS:,}")
    if not all(isinstance(name, str) for name in choices.get(PRESET, ())):
        raise InputError("preset: a grid can vary only the names of presets")

    runs = []
    combinations = set()
    for places in itertools.product(*(range(len(values)) for values in choices.values())):
        place_of = dict(zip(choices, places, strict=True))
        changes = {name: choices[name][place] for name, place in place_of.items()}
        its_preset = changes.pop(PRESET, preset)
        spec = resolve_spec(its_preset, **{**settings, **changes})
        # Latents are too long for a cell, so their place in the grid stands for them.
        not_from_spec = {PRESET: its_preset, "start": place_of.get("start")}
        varied = {name: not_from_spec[name] if name in not_from_spec else shown_value(spec, name) for name in choices}
        if tuple(varied.values()) in combinations:
            in_words = ", ".join(f"{name}={value}" for name, value in varied.items())
            raise InputError(f"grid: has {in_words:.100} twice")
        combinations.add(tuple(varied.values()))
        runs += [SweepRun(varied, spec, seed) for seed in checked_seeds]
    return Sweep(tuple(runs), checked_seeds)


def _listed(name: str, values: Any) -> list[Any]:
    """The values as a list. An endless iterator is refused without being read to its end."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name}: needs a list of values to try, got {values!r:.40}")
    listed = list(itertools.islice(values, MAX_RUNS + 1))
    if not 1 <= len(listed) <= MAX_RUNS:
        raise InputError(f"{name}: needs from 1 to {MAX_RUNS:,} values to try")
    return listed


def shown_value(spec: SearchSpec, name: str) -> Any:
    """A setting's value as a number, or as the text that the command takes for it."""
    value = getattr(spec, name)
    if isinstance(value, str):
        return str(value)  # a plug-in's name carries the plug-in
    if not isinstance(value, tuple):
        return value
    if name == "classes":
        value = [label if weight == 1 else f"{label}:{weight:g}" for label, weight in value]
    return ",".join(map(str, value)) or NOTHING
