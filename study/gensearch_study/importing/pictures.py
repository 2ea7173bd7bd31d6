"""Drawings as pictures, named PARTICIPANT/STIMULUS.png or PARTICIPANT_STIMULUS.png."""

import re
from collections.abc import Iterator
from pathlib import Path

from gensearch_core.reading.drawings import read_drawing
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import Trial


def read_picture(path: Path, intake: Intake) -> Iterator[Trial]:
    stem = path.stem
    splits = [(stem[: gap.start()], stem[gap.end() :]) for gap in re.finditer(r"[-_ .]+", stem)]
    for observer, name in [(path.absolute().parent.name, stem), *splits]:
        if stimulus := intake.stimuli.find(name):
            yield Trial(observer, stimulus.name, drawing=read_drawing(path, stimulus.dots), source=str(path))
            return
    intake.note("stimulus", path, "the picture's name ends in no stimulus whose dots are known")
