"""What every reader is given, and where it notes what it could not use."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gensearch_study.importing.settings import ImportSettings
from gensearch_study.stimuli import Stimuli


@dataclass
class Intake:
    settings: ImportSettings
    stimuli: Stimuli
    notes: list[tuple[str, str, str]] = field(default_factory=list)
    offered: set[str] = field(default_factory=set)  # answers that were picked from a list, and so are classes
    procedure: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    model_tables: list[Path] = field(default_factory=list)
    _unnamed: dict[str, Path] = field(default_factory=dict)

    def name_for(self, path: Path) -> str:
        """For a file that names no participant: its stem, or its path if another such file has that stem."""
        return path.stem if self._unnamed.setdefault(path.stem, path) == path else str(path)

    def note(self, kind: str, source: object, detail: str) -> None:
        self.notes.append((kind, str(source), detail))
