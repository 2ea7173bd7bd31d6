"""Everything that a comparison starts from."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from gensearch_core.solution import Solution
from gensearch_study.stimuli import Stimuli

# The heading for each kind of note in `Study.unmatched`, in the order in which they are shown.
NOTE_KINDS = {
    "warning": "Warnings",
    "file": "Files not read",
    "row": "Rows not used as trials",
    "stimulus": "Stimuli that did not match",
    "repeat": "Repeated trials, of which only the first counts",
    "truth": "True classes that did not match",
    "level": "Levels that did not match",
    "time": "Negative response times, counted as missing",
    "answer": "Answers that match no class, counted as (other)",
    "near": "Near misses, counted as wrong (study import writes near_misses.csv, in which you can accept them)",
}


@dataclass(frozen=True)
class Reading:
    """How a file was understood."""

    program: str
    columns: dict[str, str]  # for each part, the column that was taken
    rt_unit: Literal["s", "ms"] | None


@dataclass(frozen=True, eq=False)
class Study:
    """People's and a model's responses to the same stimuli. `load_study` makes one, and `compare` takes it.

    Attributes:
        people: Their trial table, as `trial_table` makes it, with one row for each participant and stimulus.
        model: Its trial table, in which each run is an observer of its own.
        classes: The names that count as answers.
        stimuli: The constellations by name, as far as they are known, with their levels and true classes.
        unmatched: A note on each thing in the files that was not used as it stood: its `kind`, `source` and `detail`.
        exclusions: For each exclusion `rule`, how many `trials` and whole `participants` it removed.
        runs: GenSearch's solutions, by the run's name. It is empty if the model came as a table.
        procedure: How our own browser task was set up, if the people did that task.
        simulated: Whether the participants are simulated.
        remarks: Further sentences for the methods paragraph.
        readings: How each imported table was understood, by its file.
    """

    people: pd.DataFrame
    model: pd.DataFrame
    classes: tuple[str, ...]
    stimuli: Stimuli = field(default_factory=Stimuli)
    unmatched: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["kind", "source", "detail"]))
    exclusions: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["rule", "participants", "trials"]))
    runs: dict[str, list[Solution]] = field(default_factory=dict)
    procedure: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    remarks: tuple[str, ...] = ()
    readings: dict[str, Reading] = field(default_factory=dict)

    @property
    def people_name(self) -> str:
        """What the report calls the participants."""
        return "Simulated participants" if self.simulated else "People"

    @property
    def model_name(self) -> str:
        """What the report calls the model."""
        if self.runs:
            return "GenSearch"
        names = self.model.observer.unique()
        return str(names[0]) if len(names) == 1 else "Model"
