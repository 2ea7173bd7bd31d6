"""Rows with a stimulus and an answer: plain tables and model-vs-human files, and the base of the other formats."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.reading.drawings import read_drawing
from gensearch_core.reading.files import blaming
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.tables import MISSING, Row, Table, number, plain, seconds
from gensearch_study.stimuli import stimulus_name
from gensearch_study.trials import Trial

_LOOP_COUNTERS = ("thisn", "thisrepn", "thistrialn")  # PsychoPy's, after the loop's name
_PHASE_COLUMNS = ("phase", "block", "blocktype", "task", "trialtype", "part", "stage")


def read_answers(table: Table, path: Path, intake: Intake) -> Iterator[Trial]:
    forced_choice = plain(table.columns.get("answer", "")) == "objectresponse"
    for _, row, trial in trial_rows(table, path, intake):
        if forced_choice and trial.typed and trial.typed.casefold() not in MISSING:
            intake.offered.add(trial.typed)
        if (drawing := table.cell(row, "drawing")) and (stimulus := intake.stimuli.find(trial.stimulus)):
            trial.drawing = read_drawing(path.parent / drawing.replace("\\", "/"), stimulus.dots)
        elif drawing:
            intake.note("stimulus", trial.source, f"{drawing} is not read without the dots; give them with --stimuli")
        yield trial


def trial_rows(table: Table, path: Path, intake: Intake, rt_unit: str = "s") -> Iterator[tuple[str, Row, Trial]]:
    """The rows that are trials, each with its place. The others are noted."""
    for part, stated in intake.settings.columns.items():
        if not plain(table.columns.get(part, "")).startswith(plain(stated)):
            intake.note("warning", path, f"has no column {stated}, which the settings name as the {part}")
    named = {name for _, row in table.rows if (name := table.cell(row, "observer"))}
    if table.rows and not named and path not in intake.model_tables:
        intake.note("warning", path, "names no participant, so the whole file is taken as one")
    in_ms = (intake.settings.rt_unit or rt_unit) == "ms" or plain(table.columns.get("rt", "")).endswith("ms")
    is_practice = _practice_test(table)
    for place, row in table.rows:
        source, stimulus = f"{path}, {place}", table.cell(row, "stimulus")
        if not stimulus:
            intake.note("row", source, "has no stimulus")
        elif is_practice(row):
            intake.note("row", source, "is practice")
        else:
            with blaming(place):
                observer = table.cell(row, "observer")
                if not observer and len(named) > 1:
                    raise InputError(f"has no {table.columns['observer']}; fill in every row")
                observer = observer or next(iter(named), None) or intake.name_for(path)
                trial = Trial(observer, stimulus_name(stimulus), source=source)
                trial.level, trial.truth = _level(table.cell(row, "level")), table.cell(row, "truth")
                trial.typed = row.get(table.columns["answer"], "") if "answer" in table.columns else None
                trial.rt = seconds(table.cell(row, "rt"), in_ms)
                if trial.rt is not None and trial.rt < 0:  # such as -1 or -999 for a timeout
                    intake.note("time", source, table.cell(row, "rt") or "")
                    trial.rt = None
                trial.confidence = number(table.cell(row, "confidence"), "the confidence")
            yield place, row, trial


def _practice_test(table: Table) -> Callable[[Row], bool]:
    """A row is practice by its flag, by the name of its phase, or by a counter of a PsychoPy loop so named."""
    loops = [name for name in table.header if re.search("practi[cs]e", plain(name))]
    loops = [name for name in loops if plain(name).endswith(_LOOP_COUNTERS)]
    phases = [name for name in table.header if plain(name) in _PHASE_COLUMNS]
    return lambda row: (
        (table.cell(row, "practice") or "0").casefold() not in ("0", "0.0", "false", "f", "no", "n")
        or any(row.get(loop, "").casefold() not in MISSING for loop in loops)
        or any(re.match("practi[cs]e", row.get(phase, "").casefold()) for phase in phases)
    )


def _level(text: str | None) -> str | None:
    """11, 11.0 and 11,0 are one level."""
    try:
        return text and f"{number(text, 'level'):g}"
    except InputError:
        return text
