"""Our own task's participant files as trials."""

import math
from pathlib import Path

import numpy as np

from gensearch_study.importing.intake import Intake
from gensearch_study.task.records import Record, SavedStroke, SavedTrial, read_record
from gensearch_study.trials import Stroke, Trial, erasures

_TAP = 1.5  # canvas pixels. The page drops such stray touches, but files of version 1 have them


def read_recorded(path: Path, intake: Intake) -> list[Trial]:
    """Read the trials of one participant's file, without practice."""
    record = read_record(path)
    intake.simulated |= record.simulated
    _warn_of_another_task(record, path, intake)
    _warn_of_doubtful_trials(record, path, intake)

    trials = []
    for number, saved in enumerate(record.trials, 1):
        source = f"{path}, trial {number}"
        stimulus = intake.name_today(saved.stimulus, saved.fingerprint)
        if saved.practice:
            intake.note("row", source, "is practice")
        elif stimulus is None:
            intake.note("stimulus", source, f"{saved.stimulus} had other dots than the stimulus of that name here")
        else:
            trials.append(_trial(record, saved, stimulus, source))
    return trials


def _trial(record: Record, saved: SavedTrial, stimulus: str, source: str) -> Trial:
    trial = Trial(
        record.participant,
        stimulus,
        level=saved.level,
        truth=saved.truth,
        typed=saved.answer,
        confidence=saved.confidence,
        rt=saved.rt,
        timed_out=saved.timed_out,
        source=source,
        shrunk=saved.shrunk,
        interrupted=saved.interrupted,
    )
    if record.procedure.get("drawing", True):
        strokes = tuple(_stroke(stroke) for stroke in saved.strokes if not _is_tap(stroke))
        trial.drawing = strokes
        trial.switches = erasures(strokes)
    return trial


def _warn_of_another_task(record: Record, path: Path, intake: Intake) -> None:
    """Participants are pooled, so each is compared with the first."""
    intake.procedure = intake.procedure or record.procedure
    changed = [name for name, value in record.procedure.items() if intake.procedure.get(name) != value]
    changed = [name for name in changed if name != "consent"]
    if changed:
        intake.note("warning", path, f"had another {', '.join(changed)} than the methods paragraph states")

    for name in ("instructions", "question"):
        for texts in record.texts:
            text = getattr(texts, name)
            first_text, first_path = intake.first_texts.setdefault(name, (text, path))
            if text != first_text:
                intake.note("warning", path, f"saw another text as {name} than {first_path} did at first")
                break


def _warn_of_doubtful_trials(record: Record, path: Path, intake: Intake) -> None:
    if not record.trials:
        intake.note("warning", path, "holds no trial")
    real = [saved for saved in record.trials if not saved.practice]
    if shrunk := sum(saved.shrunk for saved in real):
        advice = "they are marked, and shrunk = true under [exclude] leaves them out"
        intake.note("warning", path, f"the window was too small in {shrunk} of the trials; {advice}")
    if unattended := sum(saved.timed_out and not saved.strokes and not saved.answer for saved in real):
        advice = "they count as wrong, and timed_out = true under [exclude] leaves out all that timed out"
        intake.note("warning", path, f"{unattended} of the trials timed out with no ink or answer; {advice}")


def _stroke(saved: SavedStroke) -> Stroke:
    points = np.array(saved.points)
    return Stroke(points[:, :2], points[:, 2], saved.erased_at)


def _is_tap(saved: SavedStroke) -> bool:
    """Only a hand strays: a stroke without a pointer was written by a program."""
    start = saved.points[0][:2]
    return bool(saved.pointer) and all(math.dist(point[:2], start) < _TAP for point in saved.points)
