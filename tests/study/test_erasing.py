"""Ink that a PsychoPy participant took back does not count, however the experiment recorded that."""

import csv

import pytest

from gensearch_study import load_study
from tests.study.test_importing import notes
from tests.study.test_programs import CASES, as_csv

RING = 25  # dots


def imported(path):
    return load_study(path, stimuli=CASES / "rings", settings=CASES / "import.toml")


def warnings_of(study):
    return [warning for warning in notes(study, "warning") if "no true class" not in warning]


def recorded_as(tmp_path, column, erased, never_erased):
    first, second = csv.DictReader((CASES / "psychopy-erased.csv").read_text("utf-8-sig").splitlines())
    del first["Clear pressed"], second["Clear pressed"]
    (tmp_path / "a.csv").write_text(as_csv([first | {column: erased}, second | {column: never_erased}]))
    return imported(tmp_path / "a.csv")


def test_a_cleared_drawing_equals_one_that_was_never_erased():
    erased, clean = (imported(CASES / f"psychopy-{name}.csv") for name in ("erased", "never-erased"))
    assert erased.people.covered[0].tolist() == clean.people.covered[0].tolist()
    assert len(erased.people.covered[0]) == RING and not warnings_of(erased)
    assert [stroke.erased_at for stroke in erased.people.drawing[0]] == [2.1, None]


@pytest.mark.parametrize(
    ("column", "erased", "never_erased"),
    [
        ("erase_button.numClicks", "1", "0"),
        ("undoButton.timesOn", "[2.1]", "[]"),
        ("was_reset", "True", "False"),
        ("events", "[(-0.15, -0.46), 'undo']", ""),
    ],
)
def test_other_records_of_erasing(tmp_path, column, erased, never_erased):
    study = recorded_as(tmp_path, column, erased, never_erased)
    assert len(study.people.covered[0]) == RING and not warnings_of(study)


@pytest.mark.parametrize(
    ("column", "erased", "never_erased", "warning"),
    [("knopf", "1", "0", "clicks beside the image between strokes"), ("cleared", "0", "1", "but not which")],
)
def test_erasing_that_cannot_be_placed_is_warned_of(tmp_path, column, erased, never_erased, warning):
    study = recorded_as(tmp_path, column, erased, never_erased)
    (found,) = warnings_of(study)
    assert warning in found and len(study.people.covered[0]) > RING


def test_a_mouse_that_drew_only_outside_the_trials_is_no_rival():
    study = imported(CASES / "psychopy-practice-mouse.csv")
    assert study.people.typed.tolist() == ["ball", "plate"] and len(study.people.covered[0]) == RING
    assert [reading.columns["mouse"] for reading in study.readings.values()] == ["pen"]


def test_a_trial_without_the_mouse_has_no_drawing_and_not_an_empty_one(tmp_path):
    first, second = csv.DictReader((CASES / "psychopy-never-erased.csv").read_text("utf-8-sig").splitlines())
    without_pen = {name: cell for name, cell in second.items() if not name.startswith("pen.")}
    (tmp_path / "a.csv").write_text(as_csv([first, without_pen]))
    assert imported(tmp_path / "a.csv").people.covered.notna().tolist() == [True, False]
