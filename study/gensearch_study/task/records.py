"""A participant's file, as the task writes it and the importer reads it.

Version 2 marks trials as shrunk or interrupted. Version 3 adds the task's name, the texts that were shown, and the
finished drawing of a trial whose question is still open.
"""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from gensearch_core.checksums import CHECKSUM, matches_checksum, with_checksum
from gensearch_core.errors import DamagedFileError
from gensearch_core.reading.files import blaming
from gensearch_core.storage import read_manifest, write_atomically
from gensearch_study.files import Checked, checked

FORMAT = "gensearch-participant"
VERSION = 3
_FULL_SIZE = 0.98  # of the size that was set; rounding to whole pixels loses less
_OWNER_ONLY = 0o600
_RESTORE = "restore it from a copy, or move it out of the folder"

Seconds = Annotated[float, Field(ge=0)]
Coordinate = Annotated[float, Field(gt=-10_000, lt=10_000)]
ParticipantId = Annotated[str, Field(min_length=1, max_length=200)]


class SavedStroke(Checked):
    """One stroke. Each point is x and y on the canvas, and the seconds since the stimulus appeared."""

    points: list[tuple[Coordinate, Coordinate, Seconds]] = Field(min_length=1, fail_fast=True)
    erased_at: Seconds | None = None
    pointer: str = Field(default="", max_length=20)  # mouse, pen or touch

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        times = [time for _, _, time in self.points]
        if times != sorted(times):
            raise ValueError("a stroke's times must not run backwards")
        return self


class FinishedDrawing(Checked):
    """What the browser knows of a trial once the drawing has ended."""

    strokes: list[SavedStroke] = Field(fail_fast=True)
    rt: Seconds  # until the drawing ended; in a task without drawing, until the answer
    timed_out: bool = False
    size_pixels: float | None = None  # the smallest size at which the stimulus was shown
    size_degrees: float | None = None


class Response(FinishedDrawing):
    """What the browser knows of a whole trial."""

    answer: str = Field(max_length=500)
    confidence: float | None = None
    answer_rt: Seconds | None = None  # from the end of the drawing


class SavedTrial(Response):
    """A response, with what only the server knows."""

    stimulus: str
    fingerprint: str  # of the stimulus's dots
    level: str | None = None
    truth: str | None = None
    practice: bool = False
    shrunk: bool = False
    interrupted: bool = False  # the page was loaded again while the trial ran


class Attempt(Checked):
    """The trial whose stimulus has been shown and which is not yet saved."""

    began_at: float  # seconds since 1970
    page: str  # the loading of the page that showed it
    interrupted: bool = False
    drawing: FinishedDrawing | None = None


class Calibration(Checked):
    """What turns degrees of visual angle into pixels on one screen."""

    pixels_per_cm: float = Field(gt=0)
    distance_cm: float = Field(gt=0)


class Texts(Checked):
    """The texts that a participant was shown from one trial on. The consent text is part of `Record.procedure`."""

    from_trial: int  # counted from 0, with practice
    title: str
    instructions: str
    question: str
    debrief: str


class Record(Checked):
    """The whole of a participant's file."""

    format: str = FORMAT
    version: int = Field(default=VERSION, le=VERSION)
    participant: ParticipantId
    number: int  # in order of consent, from 0; it decides the order of the stimuli
    consented_at: str | None = None
    simulated: bool = False
    task: str | None = None  # the name of the settings file
    procedure: dict[str, Any] = Field(default_factory=dict)  # the settings, and the consent text that was agreed to
    texts: list[Texts] = Field(default_factory=list)  # a further entry means that they were edited during a break
    calibration: Calibration | None = None  # the latest
    calibrations: dict[str, Calibration] = Field(default_factory=dict)  # by screen
    page: str = ""  # the loading of the page that may save
    attempt: Attempt | None = None
    practice_ended: bool = False  # the participant was told so
    resumed_at: list[int] = Field(default_factory=list)  # the trials before which the page was loaded again
    trials: list[SavedTrial] = Field(default_factory=list)


def is_shrunk(response: Response, procedure: dict[str, Any]) -> bool:
    """Say whether the stimulus was shown smaller than the task's settings ask."""
    size = "size_degrees" if procedure.get("size_degrees") else "size_pixels"
    shown = getattr(response, size)
    wanted = procedure.get(size)
    if not shown or not isinstance(wanted, int | float):
        return False
    return bool(shown < _FULL_SIZE * wanted)


def record_path(folder: Path, participant: str) -> Path:
    """Return a participant's file. A hash keeps ids apart, so the id itself may lose anything unsafe."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", participant)[:40]
    digest = hashlib.sha256(participant.encode()).hexdigest()[:12]
    return folder / f"{readable}-{digest}.json"


def read_record(path: Path) -> Record:
    """Read a participant's file of any version, as today's version.

    Raises:
        InputError: If the file is damaged, was edited without deleting its checksum, or is from a later release.
    """
    fields = read_manifest(path, FORMAT, VERSION, _RESTORE)
    if not matches_checksum(fields):
        raise DamagedFileError(
            f'{path}: has changed; if you edited it, delete its "{CHECKSUM}", and otherwise {_RESTORE}'
        )
    fields.pop(CHECKSUM, None)
    with blaming(path):
        record = checked(Record, fields)
    if record.version == 1:
        record = _with_marked_trials(record)
    # The fields that version 3 added keep their empty defaults, which mean "not recorded".
    return record.model_copy(update={"version": VERSION})


def write_record(folder: Path, record: Record) -> None:
    """Write a participant's file, with a checksum, so that only its owner can read it."""
    fields = with_checksum(record.model_dump(mode="json"))
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    path = record_path(folder, record.participant)
    write_atomically(path, text.encode() + b"\n")
    with suppress(OSError):  # a memory stick or a network drive may have no permissions to set
        path.chmod(_OWNER_ONLY)


def _with_marked_trials(record: Record) -> Record:
    """Version 1 has the sizes and the reloads, from which the marks of version 2 follow."""
    trials = []
    for index, trial in enumerate(record.trials):
        marks = {"shrunk": is_shrunk(trial, record.procedure), "interrupted": index in record.resumed_at}
        trials.append(trial.model_copy(update=marks))
    practice_ended = any(not trial.practice for trial in trials)
    return record.model_copy(update={"trials": trials, "practice_ended": practice_ended})
