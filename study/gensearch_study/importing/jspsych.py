"""jsPsych's sketchpad, as JSON or as CSV with JSON in the cells. The answer follows in a survey row."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gensearch_core.constellation import Frame
from gensearch_core.errors import InputError
from gensearch_core.reading.files import blaming
from gensearch_study.importing.answers import trial_rows
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.settings import ImportSettings
from gensearch_study.importing.tables import MISSING, NoTrials, Row, Table, plain, table_of
from gensearch_study.trials import Stroke, Trial


def table_from_json(text: str, settings: ImportSettings) -> Table:
    """A list of objects, as the CSV of the same data would read."""
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None
    rows = rows.get("trials") if isinstance(rows, dict) else rows
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError("is neither a participant's file from the task nor a list of jsPsych trials")
    texts = [{key: cell if isinstance(cell, str) else json.dumps(cell) for key, cell in row.items()} for row in rows]
    header = list(dict.fromkeys(key for row in texts for key in row))
    return table_of(header, [(f"entry {place}", row) for place, row in enumerate(texts, 1)], settings)


def read_jspsych(table: Table, path: Path, intake: Intake) -> Iterator[Trial]:
    if "stimulus" not in table.columns:
        raise InputError("does not say which image was shown; give the sketchpad trial data: {stimulus: ...}")
    columns = {"confidence": "confidence", **table.columns, "answer": "(answer)"}
    joined = replace(table, rows=_joined(table, path, intake), columns=columns)
    for place, row, trial in trial_rows(joined, path, intake, "ms"):
        frame = intake.stimuli.frame(trial.stimulus)
        size = intake.settings.jspsych.size or (frame.width, frame.height)
        with blaming(place):
            try:
                strokes = [_stroke(events, size, frame) for events in json.loads(row[table.columns["strokes"]])]
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise InputError("strokes is cut off or is not a list of sketchpad strokes") from None
        trial.drawing = tuple(stroke for stroke in strokes if len(stroke.points))
        if "(answer)" not in row:
            intake.note("row", trial.source, "no survey row follows this drawing, so it has no answer to score")
            trial.typed = None
        yield trial


def _joined(table: Table, path: Path, intake: Intake) -> list[tuple[str, Row]]:
    """The sketchpad rows, each with the answer and the confidence from the surveys that follow it."""
    drawn: list[tuple[str, Row]] = []
    confidence, stated = table.columns.get("confidence", "confidence"), intake.settings.columns.get("answer")
    response = next((name for name in table.header if plain(name) == "response"), "")
    for place, row in table.rows:
        if row.get(table.columns["strokes"], "").casefold() not in MISSING - {"[]"}:
            drawn.append((place, dict(row)))
            continue
        fields, found = _survey(row.get(response, "")), {}
        if "confidence" in fields:
            found[confidence] = fields.pop("confidence")
        if fields:
            found["(answer)"] = fields.get(stated or "answer", next(iter(fields.values())))
        elif stated and stated in row and table.cell(row, "answer"):
            found["(answer)"] = row[stated]
        trial = drawn[-1][1] if drawn else {}
        if table.cell(row, "observer") and table.cell(trial, "observer") not in (None, table.cell(row, "observer")):
            trial = {}  # joined files: the next participant's first survey
        if trial and (new := {key: cell for key, cell in found.items() if key not in trial or key == confidence}):
            trial |= new
        else:
            intake.note("row", f"{path}, {place}", "is neither a drawing nor its answer")
    if not drawn:
        raise NoTrials("has a strokes column, but no row with strokes")
    return drawn


def _survey(cell: str) -> dict[str, str]:
    try:
        fields = json.loads(cell)
    except (ValueError, RecursionError):
        return {}
    return {key: str(value) for key, value in fields.items()} if isinstance(fields, dict) else {}


def _stroke(events: list[dict[str, Any]], size: float | tuple[float, float], frame: Frame) -> Stroke:
    """Only a stroke's start and end have times, so its points are spread evenly between them."""
    points = np.array([(event["x"], event["y"]) for event in events if "x" in event], float).reshape(-1, 2)
    ends = [event["t"] / 1000 for event in events if event.get("t") is not None]
    if not np.isfinite([*points.flat, *ends]).all():
        raise ValueError
    times = np.linspace(min(ends), max(ends), len(points)) if ends else None
    return Stroke(frame.to_canvas(points / size * (frame.width, frame.height) - 0.5), times)
