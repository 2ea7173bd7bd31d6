"""Our own task's participant files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gensearch_study.importing.intake import Intake
from gensearch_study.stimuli import fingerprint
from gensearch_study.task.records import SavedStroke, read_record
from gensearch_study.trials import Stroke, Trial, erasures


def read_recorded(path: Path, intake: Intake) -> Iterator[Trial]:
    record = read_record(path)
    intake.simulated |= record.simulated
    intake.procedure = first = intake.procedure or record.procedure
    if changed := [name for name, value in record.procedure.items() if name != "consent" and first.get(name) != value]:
        intake.note("warning", path, f"had another {', '.join(changed)} than the methods paragraph states")
    if not record.trials:
        intake.note("warning", path, "holds no trial")
    wanted = record.procedure.get("size_degrees")
    smallest = min((saved.size_degrees for saved in record.trials if saved.size_degrees), default=None)
    if isinstance(wanted, int | float) and smallest and smallest < 0.95 * wanted:
        intake.note("warning", path, f"the window was too small for {wanted:g} degrees; stimuli had {smallest:.1f}")
    could_draw = record.procedure.get("drawing", True)
    for place, saved in enumerate(record.trials, 1):
        source, shown = f"{path}, trial {place}", intake.stimuli.find(saved.stimulus)
        if saved.practice:
            intake.note("row", source, "is practice")
        elif shown and fingerprint(shown) != saved.fingerprint:
            intake.note("stimulus", source, f"{saved.stimulus} had other dots than the stimulus of that name here")
        else:
            strokes = tuple(map(_stroke, saved.strokes))
            yield Trial(
                *(record.participant, saved.stimulus, saved.level, saved.truth, saved.answer),
                confidence=saved.confidence,
                rt=saved.rt,
                timed_out=saved.timed_out,
                switches=erasures(strokes) if could_draw else None,
                drawing=strokes if could_draw else None,
                source=source,
            )


def _stroke(saved: SavedStroke) -> Stroke:
    points = np.array(saved.points)
    return Stroke(points[:, :2], points[:, 2], saved.erased_at)
