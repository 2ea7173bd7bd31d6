"""Each participant's way through the task. The files are the only state, so a reload or a restart resumes."""

import hashlib
import itertools
import threading
import time
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from gensearch_core.errors import DamagedFileError, InputError
from gensearch_study.files import read_settings
from gensearch_study.stimuli import Stimuli, fingerprint, read_stimuli
from gensearch_study.task.folder import MANIFEST, claimed_for_task
from gensearch_study.task.order import sequence
from gensearch_study.task.records import (
    Attempt,
    Calibration,
    FinishedDrawing,
    Record,
    Response,
    SavedTrial,
    Texts,
    is_shrunk,
    read_record,
    record_path,
    write_record,
)
from gensearch_study.task.settings import PROCEDURE, TaskSettings
from gensearch_study.task.showing import shown

_TEXTS = {"title", "instructions", "question", "debrief"}


class Visitor(NamedTuple):
    """Random names that the browser makes up."""

    page: str = ""  # new at every loading
    screen: str = ""  # the same for one browser, screen and zoom


UNNAMED = Visitor()


class ContinuedElsewhereError(InputError):
    """A page tried to save after a later page took over its participant."""

    def __init__(self) -> None:
        super().__init__("this participant id is in use in another window")


class Sessions:
    """All participants of one task.

    A page calls `progress`, then `consent` or `resume`, and for each trial `begin`, `checkpoint` and `save`. Each
    method takes the participant's id and returns JSON fields for the page. `index` counts trials from 0, with practice.
    Methods may be called from any thread, and raise `ContinuedElsewhereError` to a page that has been replaced.

    Args:
        settings_file: The task's TOML file.
        folder: For the participants' files. Hold it with `claimed` while participants are served.

    Raises:
        InputError: If the settings or the stimuli cannot be used.
    """

    def __init__(self, settings_file: Path, folder: Path) -> None:
        self.settings = read_settings(TaskSettings, settings_file)
        self.folder = folder
        self._settings_file = settings_file
        self._lock = threading.Lock()
        self._numbers: dict[Path, int] = {}  # of the participants whose files have been read

        self._stimuli = Stimuli()
        self._truths: dict[str, str | None] = {}
        self._sets = [self._add_set(path) for path in self.settings.stimuli]
        self._practice = [name for path in self.settings.practice for name in self._add_set(path)]
        if self.settings.matched and len(set(map(len, self._sets))) > 1:
            raise InputError(f"{settings_file}: matched sets must all be of one size")

    def claimed(self) -> AbstractContextManager[None]:
        """Hold the data folder, which must be new, empty or this task's own."""
        fingerprints = [(name, fingerprint(item)) for name, item in self._stimuli.constellations.items()]
        digest = hashlib.sha256(repr(fingerprints).encode())
        for picture in self._stimuli.pictures.values():
            digest.update(picture.tobytes())
        description = {"stimuli": digest.hexdigest(), "practice": len(self._practice)}
        description |= self.settings.model_dump(include=PROCEDURE | {"simulated"})
        return claimed_for_task(self.folder, self._settings_file, description)

    def progress(self, participant: str) -> dict[str, Any]:
        """Say how far an id has come. Nothing changes, so someone who was given a used id can leave it as it is."""
        with self._lock:
            record = self._record(participant)
            if record is None:
                return {"consented": False}
            return {"consented": True, "index": len(record.trials), "total": len(self._sequence(record))}

    def consent(self, participant: str, visitor: Visitor = UNNAMED) -> dict[str, Any]:
        """Make the participant's file. Of two people who agree under one id, the second is refused."""
        with self._lock:
            if self._record(participant) is None:
                record = Record(
                    participant=participant,
                    number=self._free_number(),
                    consented_at=datetime.now(UTC).isoformat(timespec="seconds"),
                    simulated=self.settings.simulated,
                    task=self._settings_file.name,
                    procedure=self.settings.model_dump(include=PROCEDURE | {"consent"}),
                    texts=self._with_todays_texts([], from_trial=0),
                    page=visitor.page,
                )
                write_record(self.folder, record)
            return self._state(self._record_for_page(participant, visitor), visitor)

    def resume(self, participant: str, visitor: Visitor = UNNAMED) -> dict[str, Any]:
        """Go on in a page that was loaded anew. From now on, only this page may save."""
        with self._lock:
            record = self._record(participant)
            if record is None:
                return {"consented": False}
            index = len(record.trials)
            if index < len(self._sequence(record)):
                texts = self._with_todays_texts(record.texts, from_trial=index)
                record = self._update(record, page=visitor.page, resumed_at=[*record.resumed_at, index], texts=texts)
            return self._state(record, visitor)

    def calibrate(self, participant: str, calibration: Calibration, visitor: Visitor = UNNAMED) -> dict[str, Any]:
        """Keep the measurement of the visitor's screen."""
        with self._lock:
            record = self._record_for_page(participant, visitor)
            calibrations = record.calibrations | {visitor.screen: calibration}
            record = self._update(record, calibration=calibration, calibrations=calibrations)
            return self._state(record, visitor)

    def begin(
        self, participant: str, index: int, visitor: Visitor = UNNAMED, elapsed: float | None = None
    ) -> dict[str, Any]:
        """Let the page show a trial. This starts no clock, because the reply may never arrive.

        Args:
            elapsed: The seconds since an earlier loading of the page showed the stimulus, if the browser remembers one.

        Returns:
            `elapsed`: how long the trial's clock has run, or None if the stimulus has not been shown yet.
        """
        with self._lock:
            record = self._record_for_page(participant, visitor)
            if index != len(record.trials):
                raise InputError(f"trial {len(record.trials) + 1} is due, not {index + 1}")
            now = time.time()
            attempt = record.attempt
            if attempt is None and elapsed is not None:  # the earlier page's checkpoint was lost
                attempt = Attempt(began_at=now - elapsed, page=visitor.page, interrupted=True)
            elif attempt and attempt.page != visitor.page:
                attempt = attempt.model_copy(update={"interrupted": True})
            self._update(record, attempt=attempt, practice_ended=index >= len(self._practice))
            return {"elapsed": max(0, now - attempt.began_at) if attempt else None}

    def checkpoint(
        self,
        participant: str,
        index: int,
        elapsed: float,
        drawing: FinishedDrawing | None = None,
        visitor: Visitor = UNNAMED,
    ) -> dict[str, Any]:
        """Keep what another browser would need to go on with this trial.

        The page sends one checkpoint when the stimulus appears and one when the drawing ends. It does not wait for
        them, so they can arrive late or out of order.

        Args:
            elapsed: The seconds since the stimulus appeared.
            drawing: The drawing, once it has ended.
        """
        with self._lock:
            record = self._record_for_page(participant, visitor)
            if index == len(record.trials):
                attempt = record.attempt or Attempt(began_at=time.time() - elapsed, page=visitor.page)
                attempt = attempt.model_copy(update={"drawing": attempt.drawing or drawing})
                self._update(record, attempt=attempt)
            return {}

    def save(self, participant: str, index: int, response: Response, visitor: Visitor = UNNAMED) -> dict[str, Any]:
        """Keep a finished trial. Only the trial that is due is kept, so one that is sent again replaces nothing."""
        with self._lock:
            record = self._record_for_page(participant, visitor)
            names = self._sequence(record)
            if index == len(record.trials) and index < len(names):
                name = names[index]
                trial = SavedTrial(
                    **dict(response),
                    stimulus=name,
                    fingerprint=fingerprint(self._stimuli.constellations[name]),
                    level=self._stimuli.levels.get(name),
                    truth=self._truths[name],
                    practice=index < len(self._practice),
                    shrunk=is_shrunk(response, record.procedure),
                    interrupted=bool(record.attempt and record.attempt.interrupted),
                )
                record = self._update(record, trials=[*record.trials, trial], attempt=None)
            return self._state(record, visitor)

    def _state(self, record: Record, visitor: Visitor) -> dict[str, Any]:
        """All that the browser learns: the next trial, or the debrief after the last."""
        names = self._sequence(record)
        index = len(record.trials)
        state: dict[str, Any] = {
            "consented": True,
            "index": index,
            "total": len(names),
            "practice": len(self._practice),
        }
        if index >= len(names):
            link = self.settings.completion_url or ""
            state["completion_url"] = link.replace("{id}", quote(record.participant, safe=""))
            state["debrief"] = self.settings.debrief
            return state

        calibration = record.calibrations.get(visitor.screen)
        state |= shown(self._stimuli, names[index])
        state["calibration"] = calibration.model_dump() if calibration else None
        state["consented_at"] = record.consented_at
        state["begun"] = record.attempt is not None
        state["practice_ends"] = index > 0 and index == len(self._practice) and not record.practice_ended
        if record.attempt and record.attempt.drawing:
            state["drawing"] = record.attempt.drawing.model_dump()
        return state

    def _with_todays_texts(self, earlier: list[Texts], from_trial: int) -> list[Texts]:
        today = self.settings.model_dump(include=_TEXTS)
        if earlier and earlier[-1].model_dump(include=_TEXTS) == today:
            return earlier
        return [*earlier, Texts(from_trial=from_trial, **today)]

    def _add_set(self, relative_path: str) -> list[str]:
        """Read one set, folder or picture, and return the names of its stimuli."""
        path = self._settings_file.parent / relative_path
        found = read_stimuli(path)
        for name, item in found.constellations.items():
            if name in self._truths:
                raise InputError(f"{path}: there is already a stimulus named {name}; rename one")
            self._stimuli.add(item)
            self._truths[name] = found.truth(name)
        self._stimuli.levels |= found.levels
        self._stimuli.pictures |= found.pictures
        return list(found.constellations)

    def _sequence(self, record: Record) -> list[str]:
        return self._practice + sequence(self._sets, self.settings.matched, record.number, self.settings.seed)

    def _free_number(self) -> int:
        """The lowest, so that the order of someone whose file was taken out goes to the next person."""
        paths = {path for path in self.folder.glob("[!.]*.json") if path.name != MANIFEST}
        self._numbers = {path: number for path, number in self._numbers.items() if path in paths}
        for path in paths - self._numbers.keys():
            with suppress(InputError):  # a damaged file must not keep others out
                self._numbers[path] = read_record(path).number
        taken = set(self._numbers.values())
        return next(number for number in itertools.count() if number not in taken)

    def _record(self, participant: str) -> Record | None:
        path = record_path(self.folder, participant)
        if not path.exists():
            return None
        record = read_record(path)
        if record.participant != participant:
            raise DamagedFileError(f"{path}: holds another participant's trials; restore it from a copy")
        return record

    def _record_for_page(self, participant: str, visitor: Visitor) -> Record:
        """The participant's record, if this page is the one that may change it."""
        record = self._record(participant)
        if record is None:
            raise InputError("this participant has not consented")
        if record.page != visitor.page:
            raise ContinuedElsewhereError
        return record

    def _update(self, record: Record, **changes: Any) -> Record:
        updated = record.model_copy(update=changes)
        if updated != record:
            write_record(self.folder, updated)
        return updated
