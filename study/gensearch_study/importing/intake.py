"""What every reader is given, and where it notes what it could not use."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gensearch_study.importing.settings import ImportSettings, Role, TimeUnit
from gensearch_study.importing.tables import Row
from gensearch_study.stimuli import Stimuli, fingerprint
from gensearch_study.study import Reading


@dataclass
class Session:
    """One run of an experiment under an id whose column the user has not confirmed."""

    place: str  # the file, for messages
    column: str
    is_guessed: bool  # the column's name does not say that it holds a participant
    label: str | None  # what the file itself calls the session, such as 001
    answers: dict[str, str | None] = field(default_factory=dict)  # by stimulus


@dataclass
class Intake:
    """The state of one import, which all its files share."""

    settings: ImportSettings
    stimuli: Stimuli
    model_tables: list[Path] = field(default_factory=list)  # the files that hold a model's answers

    notes: list[tuple[str, str, str]] = field(default_factory=list)  # each a kind, a source and a detail
    readings: dict[str, Reading] = field(default_factory=dict)  # by file
    sessions: dict[str, dict[object, Session]] = field(default_factory=dict)  # by participant, then by run
    offered: set[str] = field(default_factory=set)  # answers that were picked from a list, and so are classes
    simulated: bool = False
    procedure: dict[str, Any] = field(default_factory=dict)  # of the first participant of our own task
    first_texts: dict[str, tuple[str, Path]] = field(default_factory=dict)  # each text of that task, and who saw it
    _paths_by_stem: dict[str, Path] = field(default_factory=dict)

    def note(self, kind: str, source: object, detail: str) -> None:
        """Tell the user of something that was skipped or did not match. `kind` is a key of `NOTE_KINDS`."""
        self.notes.append((kind, str(source), detail))

    def knows(self, stimulus: str) -> bool:
        """Say whether there is a stimulus of this name, in any letter case."""
        return stimulus.casefold() in self._spellings

    def truth_of(self, stimulus: str) -> str | None:
        """Return the true class of the stimulus of this name, in any letter case."""
        return self.stimuli.truth(self._spellings.get(stimulus.casefold(), stimulus))

    def name_today(self, saved_name: str, saved_fingerprint: str) -> str | None:
        """Find a stimulus that our task showed, whose set may since have been reordered.

        Returns:
            Its name in today's stimuli, or None if it is gone and another has taken its name.
        """
        same_dots = self._names_by_fingerprint.get(saved_fingerprint, [])
        if self._spellings.get(saved_name.casefold()) in same_dots:
            return saved_name
        # Only its own set counts, since another set may show the same dots in another way, as with a hint.
        own_set = saved_name.rpartition("_")[0]
        for name in same_dots:
            if name.rpartition("_")[0] == own_set:
                return name
        return None if self.knows(saved_name) else saved_name

    def name_for(self, path: Path) -> str:
        """Name the participant of a file that names none: by its stem, or by its path if that stem is taken."""
        first_with_stem = self._paths_by_stem.setdefault(path.stem, path)
        return path.stem if first_with_stem == path else str(path)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.stimuli.constellations}

    @cached_property
    def _names_by_fingerprint(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, item in self.stimuli.constellations.items():
            names[fingerprint(item)].append(name)
        return dict(names)


@dataclass
class Source:
    """One file of trials, with what the settings state about it."""

    path: Path
    intake: Intake
    jatos_result: str | None = None  # such as study_result_7, if the file is part of a JATOS export

    @cached_property
    def columns(self) -> dict[Role, str]:
        """The columns that the user named."""
        settings = self.intake.settings
        return settings.columns | settings.for_file(self.path).columns

    @property
    def rt_unit(self) -> TimeUnit | None:
        """The unit of time that the user stated."""
        settings = self.intake.settings
        return settings.for_file(self.path).rt_unit or settings.rt_unit

    @property
    def is_model(self) -> bool:
        """Whether the file holds a model's answers, and not people's."""
        return self.path in self.intake.model_tables

    def at(self, row: Row) -> str:
        """Name a row of this file in a message."""
        return f"{self.path}, {row.place}"

    def warn(self, detail: str) -> None:
        """Note a warning about this file."""
        self.intake.note("warning", self.path, detail)
