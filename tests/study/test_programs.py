"""Each program's files, laid out as it saves them. The answers given are 7 and 9, after 1.834 and 2.41 seconds."""

import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_study import NO_ANSWER, OTHER, ImportSettings, compare, load_study
from tests.study.test_importing import load, notes

CASES = Path(__file__).parent / "cases"
SHOWN = Path(__file__).parents[1] / "core/reading/cases/stimuli"
A = "mnist_level11_0.png"
B = "mnist_level11_1.png"
TIMES = [1.834, 2.41]


def case(name, **options):
    return load_study(CASES / name, stimuli=SHOWN, settings=CASES / "import.toml", **options)


def screens(*rows):
    """jsPsych's rows, each from its plugin and fields."""
    common = {"participant": "p", "time_elapsed": 1}
    return json.dumps([{"trial_type": kind, "trial_index": n, **common, **own} for n, (kind, own) in enumerate(rows)])


def both(make):
    """Rows for the two trials, from a function of the picture, the answer, the time in ms and a confidence."""
    return [row for trial in ((A, "7", 1834, 3), (B, "9", 2410, 1)) for row in make(*trial)]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "times", "drawn", "people"),
    [
        *[(f"psychopy-{kind}.csv", TIMES, False, ["p01"]) for kind in ("keys", "slider", "click", "keypad")],
        ("psychopy-two-mice.csv", TIMES, True, ["p01"]),
        ("psychopy-2024.csv", [3.2, 4], True, ["p01"]),
        *[(f"jspsych-{kind}.json", TIMES, False, ["p01"]) for kind in ("naming", "ms", "buttons")],
        *[(f"jspsych-{kind}.json", TIMES, True, ["p01"]) for kind in ("two-surveys", "key-after")],
        ("jatos-json.txt", TIMES, True, ["p01", "p02"]),
        ("jatos-csv.txt", TIMES, True, ["jatos-csv 1", "jatos-csv 2"]),
        ("gorilla-people.csv", TIMES, False, ["9000001", "9000002"]),
        *[(f"gorilla-{kind}.csv", TIMES, False, ["9000001"]) for kind in ("events", "key")],
        ("opensesame.csv", TIMES, False, ["3"]),
    ],
)
def test_a_labs_file_gives_its_values_and_its_written_settings_give_them_again(tmp_path, name, times, drawn, people):
    trials = case(name).people
    assert trials.answer.tolist() == ["7", "9"] and trials.rt.tolist() == pytest.approx(times)
    assert trials.covered.notna().tolist() == [drawn] * 2 and trials.observer.unique().tolist() == people
    command = ["study", "import", str(CASES / name), "--stimuli", str(SHOWN)]
    assert main([*command, "--settings", str(CASES / "import.toml"), "--out", str(tmp_path / "a")]) == 0
    edited = ["--settings", str(tmp_path / "a/import.toml"), "--synonyms", str(tmp_path / "a/synonyms.csv")]
    assert main([*command, *edited, "--out", str(tmp_path / "b")]) == 0
    for table in ("trials.csv", "unmatched.csv"):
        assert (tmp_path / "a" / table).read_bytes() == (tmp_path / "b" / table).read_bytes()


@pytest.mark.parametrize(("name", "warnings"), [("psychopy-click.csv", 0), ("psychopy-no-ink.csv", 1)])
def test_a_mouse_that_left_no_ink_gives_no_iou(name, warnings):
    study = case(name, against=CASES / "model.csv")
    assert len(notes(study, "warning")) == warnings and study.people.drawing.isna().all()
    assert "human_iou_truth" not in compare(study, 0).summary.index


def test_buttons_without_their_labels_are_refused_until_the_labels_are_stated():
    with pytest.raises(InputError, match="labels were not saved"):
        case("jspsych-bare-buttons.json")
    settings = ImportSettings(jspsych={"choices": list("1234567890")})
    assert load_study(CASES / "jspsych-bare-buttons.json", settings=settings).people.answer.tolist() == ["7", "9"]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["1,250", "2,410", "980"], [1.25, 2.41, 0.98]),
        (["1,250", "2,41", "0,98"], [1.25, 2.41, 0.98]),
        (["1,250.0", "2 410", "980"], [1.25, 2.41, 0.98]),
        (["1250", "2410", "980"], [1.25, 2.41, 0.98]),
        (["1.250", "2.410", "0.980"], [1.25, 2.41, 0.98]),
    ],
)
def test_a_column_of_times_is_read_as_a_whole(tmp_path, times, seconds):
    rows = [{"subject": n, "stimulus": A, "answer": 7, "rt": time} for n, time in enumerate(times)]
    assert load(tmp_path, SHOWN, as_csv(rows)).people.rt.tolist() == seconds


PSYCHOPY = {"participant": "p", "psychopyVersion": "2024.2"}
GORILLA = {"Participant Private ID": "1", "Tree Node Key": "task-a"}
LAYOUTS = {
    "psychopy: keys, a rating, and the key in an answer column": lambda image, said, ms, sure: [
        {"pic": image, "answer": 4, "k.keys": f"['{said}']", "k.rt": [ms / 1000], "s.response": sure, **PSYCHOPY}
    ],
    "psychopy: typed, ended by a key, beside a mask": lambda image, said, ms, sure: [
        {"mask": "m.png", "stim": image, "box.text": said, "end.keys": "return", "end.rt": ms / 1000, **PSYCHOPY}
    ],
    "psychopy: a clicked shape, then confidence keys": lambda image, said, ms, sure: [
        {"image": image, "m.x": [0], "m.y": [0], "m.leftButton": [1], "m.time": [ms / 1000], **PSYCHOPY}
        | {"m.clicked_name": [f"button_{said}"], "conf_key.keys": sure, "conf_key.rt": 0.5}
    ],
    "psychopy: a keyboard for each block": lambda image, said, ms, sure: [
        {"image": image, f"key_{sure}.keys": said, f"key_{sure}.rt": ms / 1000, **PSYCHOPY}
    ],
    "gorilla: the second builder": lambda image, said, ms, sure: [
        {**GORILLA, "Trial Number": sure, "Spreadsheet: picture": image, "Spreadsheet: ANSWER": 4}
        | dict(zip(("Screen", "Response Type", "Component Name", "Response", "Reaction Time"), event, strict=True))
        for event in (
            ("cross", "continue", "Fixation Timing", "", 500),
            ("ask", "action", "Text Entry", "x", 900),
            ("ask", "response", "Text Entry", said, ms),
            ("rate", "response", "Slider", sure, 700),
        )
    ],
    "psychopy: a loop inside the trial": lambda image, said, ms, sure: [
        {"image": image, "flashes.thisN": 0, **PSYCHOPY},
        {"image": image, "flashes.thisN": 1, **PSYCHOPY},
        {"image": image, "k.keys": said, "k.rt": ms / 1000, **PSYCHOPY},
    ],
    "psychopy: practice, then all keys with a correction": lambda image, said, ms, sure: [
        {"image": image, "prac_loop.thisN": 0, "k.keys": 1, "k.rt": 1, **PSYCHOPY},
        {"image": image, "k.keys": ["space", "1", "backspace", said], "k.rt": [0.3, ms / 1000, 4, 5], **PSYCHOPY},
    ],
    "gorilla: the first builder, with pictures on buttons and a count for each display": lambda image, said, ms, sure: [
        {**GORILLA, "Trial Number": sure, "Response Type": "", "picture": image}
        | dict(zip(("display", "Zone Type", "Response", "Reaction Time"), event, strict=True))
        for event in (
            ("practice", "response_button_image", "1.png", 9),
            ("task", "response_button_image", f"{said}.png", ms),
        )
    ],
    "opensesame: a clicked region": lambda image, said, ms, sure: [
        {"subject_nr": 3, "img": image, "response": 1, "response_time": ms, "response_mouse": 1}
        | {"response_time_mouse": ms, "cursor_x": 40, "cursor_roi": f"button_{said}"}
    ],
    "opensesame: a second keyboard for confidence": lambda image, said, ms, sure: [
        {"subject_nr": 3, "img": image, "response": sure, "response_time": 600, "response_digit": said}
        | {"response_time_digit": ms, "response_confidence": sure, "response_time_confidence": 600}
    ],
    "lab.js: a key": lambda image, said, ms, sure: [
        {"id": "p", "picture": image, "sender": "Cross", "ended_on": "timeout", "duration": 500},
        {"picture": image, "sender": "Dots", "ended_on": "response", "duration": ms, "response": said},
        {"picture": image, "sender": "Trial", "sender_type": "flow.Sequence", "ended_on": "completion", "duration": 9},
    ],
    "lab.js: a form": lambda image, said, ms, sure: [
        {"id": "p", "image": image, "side": sure, "sender": "Dots", "ended_on": "timeout", "duration": 500},
        {"image": image, "side": sure, "sender": "Ask", "ended_on": "form submission", "duration": ms, "seen": said},
    ],
}
SCREENS = {
    "a picture inside HTML, a mask, then a key": lambda image, said, ms, sure: [
        ("html-keyboard-response", {"stimulus": "+", "response": None, "rt": None}),
        ("html-keyboard-response", {"stimulus": f'<img src="img/{image}" width=400>', "response": None, "rt": None}),
        ("image-keyboard-response", {"stimulus": "img/mask.png", "response": None, "rt": None}),
        ("html-keyboard-response", {"stimulus": "Which?", "response": said, "rt": ms}),
        ("html-keyboard-response", {"stimulus": "How sure are you?", "response": str(sure), "rt": 5}),
    ],
    "timeline variables and a slider": lambda image, said, ms, sure: [
        ("canvas-keyboard-response", {"timeline_variables": {"file": image}, "response": said, "rt": ms}),
        ("html-slider-response", {"timeline_variables": {"file": image}, "response": sure, "rt": 5}),
    ],
    "a question that speaks of being sure, then a scale": lambda image, said, ms, sure: [
        ("image-keyboard-response", {"stimulus": image, "response": None, "rt": None}),
        ("html-keyboard-response", {"stimulus": "Which? Guess if you are not sure.", "response": said, "rt": ms}),
        ("survey-likert", {"response": {"Q0": sure}, "rt": 5}),
    ],
    "practice, and a timeline variable before its picture": lambda image, said, ms, sure: [
        (
            "image-keyboard-response",
            {"stimulus": image, "file": image, "block_name": "digit_practice", "response": "1"},
        ),
        ("html-keyboard-response", {"stimulus": "Ready?", "file": image, "response": " ", "rt": 400}),
        ("html-keyboard-response", {"stimulus": "<img src='blob:1'>", "file": image, "response": said, "rt": ms}),
    ],
    "buttons, saved again with decimal points": lambda image, said, ms, sure: [
        ("image-button-response", {"stimulus": image, "choices": [*"123456789"], "response": int(said) - 1.0, "rt": ms})
    ],
    "version 6": lambda image, said, ms, sure: [
        ("image-keyboard-response", {"stimulus": image, "key_press": ord(said), "rt": ms})
    ],
}


@pytest.mark.parametrize("name", [*LAYOUTS, *SCREENS])
def test_the_answer_is_told_from_what_else_was_recorded(tmp_path, name):
    text = as_csv(both(LAYOUTS[name])) if name in LAYOUTS else screens(*both(SCREENS[name]))
    study = load(tmp_path, SHOWN, text, "data.txt")
    assert study.people.answer.tolist() == ["7", "9"] and study.people.rt.tolist() == pytest.approx(TIMES)
    assert not notes(study, "warning")


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (lambda image, said, ms, sure: [{"image": image, "a.keys": said, "b.keys": sure}], "a.keys", "b.keys"),
        (lambda image, said, ms, sure: [{"image": image, "a.keys": sure, "b.response": said}], "a.keys", "b.response"),
        (lambda image, said, ms, sure: [{"image": image, "answer": 4, "response": said}], "answer", "response"),
    ],
)
def test_two_plausible_answers_are_both_named(tmp_path, make, one, other):
    with pytest.raises(InputError, match=f'data.csv: the answer may be "{one}" or "{other}"'):
        load(tmp_path, SHOWN, as_csv(both(make)))
    assert len(load(tmp_path, SHOWN, as_csv(both(make)), columns={"answer": other}).people) == 2


@pytest.mark.parametrize(
    ("column", "fields"),
    [
        ("answer", lambda image, said: {"answer": {A: 7, B: 4}[image], "k.keys": "None", **PSYCHOPY}),
        (
            "Q0 of survey-likert",
            lambda image, said: {"trial_type": "survey-likert", "response": f'{{"Q0": {said}}}', "plugin_version": 2},
        ),
        ("response_touch", lambda image, said: {"subject_nr": 3, "response_touch": said}),
    ],
)
def test_a_key_or_a_place_on_the_screen_is_the_answer_only_if_it_is_named(tmp_path, column, fields):
    text = as_csv(both(lambda image, said, ms, sure: [{"image": image, **fields(image, said)}]))
    with pytest.raises(InputError, match=f'"{column}" .* if it is the answer, name it'):
        load(tmp_path, SHOWN, text)
    assert load(tmp_path, SHOWN, text, columns={"answer": column}).people.answer[0] == "7"


def test_an_opensesame_form_does_not_take_the_time_of_the_instructions(tmp_path):
    stale = {"subject_nr": 3, "response_time": 5012, "response_hello": "space", "response_time_hello": 5012}
    people = load(
        tmp_path, SHOWN, as_csv(both(lambda image, said, *_: [{"img": image, "response": said, **stale}]))
    ).people
    assert people.answer.tolist() == ["7", "9"] and people.rt.isna().all()


def test_a_gorilla_timeout_is_no_answer(tmp_path):
    text = (CASES / "gorilla-events.csv").read_text().replace("response_keyboard,2410,9", "timelimit_screen,3000,")
    assert load(tmp_path, SHOWN, text).people.answer.tolist() == ["7", NO_ANSWER]


@pytest.mark.parametrize("packed", [True, False])
def test_a_jatos_export_has_one_participant_for_each_study_result(tmp_path, packed):
    with zipfile.ZipFile(tmp_path / "results.jrzip", "w") as archive:
        archive.writestr("metadata.json", "{}")
        for number, text in enumerate((CASES / "jatos-json.txt").read_text().splitlines()):
            archive.writestr(f"study_result_{number}/comp-result_1{number}/data.txt", "consent: yes")
            archive.writestr(f"study_result_{number}/comp-result_2{number}/data.txt", text.replace("participant", "x"))
        archive.extractall(tmp_path / "results")
    people = load_study(tmp_path / ("results.jrzip" if packed else "results"), stimuli=SHOWN).people
    assert people[["observer", "answer"]].to_numpy().tolist() == [["study_result_0", "7"], ["study_result_1", "9"]]


def test_files_of_several_programs_each_get_their_own_settings(tmp_path, capsys):
    files = [str(CASES / name) for name in ("opensesame.csv", "psychopy-keys.csv")]
    assert main(["study", "import", *files, "--out", str(tmp_path / "a")]) == 0
    assert "  time         key_resp.rt, in seconds\n" in capsys.readouterr().err
    settings = tmp_path / "a/import.toml"
    settings.write_text(settings.read_text("utf-8").replace('rt_unit = "s"', 'rt_unit = "ms"'), "utf-8")
    assert load_study(files, settings=settings).people.rt.tolist() == pytest.approx([*TIMES, 0.001834, 0.00241])


def test_without_stimuli_good_answers_are_classes(tmp_path):
    digits = "subject,stimulus,truth,answer\np,a,7,seven\np,b,4,9\np,c,4,cat\n"
    assert load(tmp_path, (), digits).people.answer.tolist() == ["7", "9", OTHER]
    words = "subject,stimulus,answer\np,a,cat\np,b,Cats\np,c,puppy\np,d,dog\n"
    assert load(tmp_path, (), words).people.answer.tolist() == ["cat", "cat", "puppy", "dog"]
    (tmp_path / "synonyms.csv").write_text("My list\nTyped;Means\npuppy;dog\nrat;\n")
    (tmp_path / "model.csv").write_text("stimulus,answer\na,kitten\nb,cat\nc,dog\nd,puppy\n")
    settings = ImportSettings(truths={"c.png": "dog", "d": "dog"})
    files = tmp_path / "data.csv", tmp_path / "model.csv"
    study = load_study(*files, settings=settings, synonyms=tmp_path / "synonyms.csv")
    assert study.classes == ("cat", "dog", "kitten")
    assert study.people.correct.tolist()[2:] == study.model.correct.tolist()[2:] == [1, 1]


def test_a_synonym_that_cannot_apply_is_warned_of():
    study = load_study(CASES / "opensesame.csv", stimuli=SHOWN, settings=ImportSettings(synonyms={"4": ["7"]}))
    assert notes(study, "warning") == ["7 is a class itself, so it is not taken to mean 4"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("gorilla-people.csv", lambda text: text.replace("Screen 1", "Screen\u00a01", 1)),
        ("opensesame.csv", lambda text: text.replace('"3","odd"', '"3.0","odd"')),
        ("psychopy-pseudonym.csv", lambda text: text + "Total,1,,,,\n"),
    ],
)
def test_a_spreadsheets_traces_change_nothing(tmp_path, name, change):
    text = (CASES / name).read_text("utf-8")
    assert change(text) != text
    clean, changed = (load(tmp_path, (), each).people for each in (text, change(text)))
    assert changed.equals(clean)
