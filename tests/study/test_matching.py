"""Mismatches and leftovers in real data folders, none of which may pass silently or change a score."""

import json

import pandas as pd
import pytest

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_study import NO_ANSWER, OTHER, ImportSettings, compare, load_study
from gensearch_study.importing.folding import Folding
from gensearch_study.report.methods import methods
from gensearch_study.stimuli import Stimuli
from gensearch_study.task.records import Record, SavedTrial, write_record
from tests.study.examples import STIMULI
from tests.study.test_importing import FASHION, PLAIN, load, notes, psychopy_file


def two_tables(tmp_path, people, model):
    (tmp_path / "people.csv").write_text(people, "utf-8")
    (tmp_path / "model.csv").write_text(model, "utf-8")
    return load_study(tmp_path / "people.csv", tmp_path / "model.csv")


def test_a_models_answers_follow_the_stated_spelling_of_the_classes(tmp_path, results):
    words = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    settings = ImportSettings(classes=words, synonyms={word: [str(digit)] for digit, word in enumerate(words)})
    (tmp_path / "a.csv").write_text(PLAIN)
    model = load_study(tmp_path / "a.csv", results[0], settings=settings).model
    assert model.answer.tolist() == [words[int(typed)] for typed in model.typed]


def test_a_models_synonym_is_no_new_class(tmp_path):
    people = "subject,stimulus,truth,answer\np,a,Trouser,trousers\np,b,7,seven\np,c,7,hat\n"
    study = two_tables(tmp_path, people, "stimulus,answer\na,Trousers\nb,seven\nc,hat\n")
    assert study.classes == ("7", "hat", "Trouser")
    assert study.people.correct.tolist() == study.model.correct.tolist() == [1, 1, 0]
    assert study.unmatched.empty


def test_a_side_that_is_never_right_is_warned_of(tmp_path):
    people = "subject,stimulus,truth,answer\n" + "".join(f"p,s{n},1,1\n" for n in range(20))
    study = two_tables(tmp_path, people, "stimulus,answer\n" + "".join(f"s{n},Trouser\n" for n in range(20)))
    assert study.unmatched.source.tolist() == ["the model"] and "Trouser for a true 1" in notes(study, "warning")[0]


def test_a_number_is_a_class_only_from_those_who_answer_in_numbers(tmp_path):
    stimuli = Stimuli({item.name: item for item in STIMULI}, class_names=tuple(FASHION))
    rows = "words,set_0,1\nwords,set_1,dress\nwords,set_2,shirt\nkeys,set_0,1\nkeys,set_1,2\nkeys,set_2,\n"
    people = load(tmp_path, stimuli, f"subject,stimulus,answer\n{rows}").people
    assert people.answer.tolist() == [OTHER, "Dress", "Shirt", "Trouser", "Dress", NO_ANSWER]


def test_classes_that_differ_in_case_or_punctuation_stay_apart():
    assert list(map(Folding(["b", "B", "+", "="], {}), "bB+=")) == list("bB+=")


@pytest.mark.parametrize("name", ["1", OTHER])
def test_a_class_named_twice_is_refused(tmp_path, name):
    (tmp_path / "import.toml").write_text(f'classes = ["1", "{name}"]')
    with pytest.raises(InputError, match=r"classes: .* is already there"):
        load_study(tmp_path, settings=tmp_path / "import.toml")


def test_a_true_class_outside_the_stated_ones_is_listed(tmp_path, stimuli):
    assert notes(load(tmp_path, stimuli, PLAIN, classes=["1", "7"]), "truth") == ["2 is not one of the classes"]


def test_without_dots_the_notes_say_what_to_give(tmp_path):
    study = load(tmp_path, (), "subject,stimulus,answer,drawing\np,a,cat,a.png\n")
    assert "a.png is not read" in notes(study, "stimulus")[0]


def test_accents_match_however_they_are_stored(tmp_path):
    study = two_tables(tmp_path, "subject,stimulus,answer\np,caf\u00e9,1\n", "stimulus,answer\ncafe\u0301.png,1\n")
    assert len(study.people) == len(study.model) == 1


def test_ids_that_may_be_one_participant_are_warned_of(tmp_path, stimuli):
    study = load(tmp_path, stimuli, PLAIN + "P01,set_2,3,1\np10,set_2,3,1\n")
    assert [note.partition(" count")[0] for note in notes(study, "warning")] == ["P01 and p1"]


def test_a_negative_time_is_missing(tmp_path, stimuli):
    study = load(tmp_path, stimuli, PLAIN.replace("2.25", "-999"))
    assert study.people.rt.mean() == 2.25 and notes(study, "time") == ["-999"]


@pytest.mark.parametrize(
    ("column", "practice", "real"),
    [("Phase", "Practice", "test"), ("PRACTICE_LOOP.THISN", "0", "NA"), ("practice", "y", "n")],
)
def test_practice_does_not_take_the_real_trials_place(tmp_path, stimuli, column, practice, real):
    study = load(tmp_path, stimuli, f"subject,stimulus,answer,{column}\np,set_0,9,{practice}\np,set_0,1,{real}\n")
    assert study.people.answer.tolist() == ["1"] and study.unmatched.detail.tolist() == ["is practice"]


def test_an_open_quote_does_not_swallow_the_later_rows(tmp_path, stimuli):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        load(tmp_path, stimuli, PLAIN.replace("one", '"one'))


def test_joined_files_each_with_a_byte_order_mark(tmp_path, stimuli):
    study = load(tmp_path, stimuli, f"\ufeff{PLAIN}\ufeff{PLAIN.replace('p1', 'p3').replace('p2', 'p4')}")
    assert len(study.people) == 6 and study.unmatched.empty


def test_abandoned_sessions_and_deep_folders_are_listed_and_stop_nothing(tmp_path, stimuli):
    (tmp_path / "p9/monday").mkdir(parents=True)
    (tmp_path / "p9/monday/a.csv").write_text(PLAIN)
    (tmp_path / "crashed.csv").touch()
    (tmp_path / "left.csv").write_text("participant,expName,psychopyVersion,\np3,dots,2024.1,\n")
    (tmp_path / "whole.csv").write_text(PLAIN)
    study = load_study(tmp_path, stimuli=stimuli)
    listed = {note.source.removeprefix(f"{tmp_path}/"): note.kind for note in study.unmatched.itertuples()}
    assert len(study.people) == 3 and listed == {"crashed.csv": "file", "left.csv": "warning", "p9/monday": "file"}


def test_the_papers_columns_are_found_beside_another_mouse_and_text_box(tmp_path, stimuli):
    path = psychopy_file(tmp_path / "run.csv", lambda at: at * (1, -1))
    path.write_text(path.read_text("utf-8").replace(".time,", ".time,next.leftButton,age.text,", 1), "utf-8")
    people = load_study(path, stimuli=stimuli, settings=ImportSettings(psychopy={"units": "height", "size": 1})).people
    assert people.correct.tolist() == [1, 0, 0, 0] and list(map(len, people.covered)) == [5] * 4


def test_a_survey_does_not_answer_another_participants_drawing(tmp_path, stimuli):
    rows = [{"subject": "a", "stimulus": "set_0", "strokes": []}, {"subject": "b", "response": {"age": "1"}}]
    assert load(tmp_path, stimuli, json.dumps(rows), "both.json").people.answer.tolist() == [None]


def test_participants_with_another_procedure_are_warned_of(tmp_path, stimuli):
    for number, limit in enumerate((30, 60)):
        write_record(tmp_path, Record(participant=f"p{number}", number=number, procedure={"drawing_seconds": limit}))
    (tmp_path / "a.csv").write_text(PLAIN)
    assert any("another drawing_seconds" in note for note in notes(load_study(tmp_path, stimuli=stimuli), "warning"))


def test_the_methods_name_each_changed_setting_and_count_in_the_singular(tmp_path, results):
    (tmp_path / "a.csv").write_text(PLAIN)
    study = load_study(tmp_path / "a.csv", results[0], settings=ImportSettings(exclude={"participants": ["p2"]}))
    paragraph = methods(compare(study, 0))
    assert "by 1 participant on" in paragraph and "excluded 1 trial, all those of 1 participant" in paragraph
    assert "the defaults, except drift_start = 0.35." in paragraph


def test_stimuli_without_a_truth_are_warned_of_and_their_names_can_give_it(tmp_path):
    text = "subject,stimulus,answer\np,toilet_paper_02s_11.jpg,Toilet paper\np,anchor_9.jpg,pickaxe\n"
    (warning,) = notes(load(tmp_path, (), text), "warning")
    assert "2 of 2 have no true class and no level" in warning and "truths_from_names = true" in warning
    study = load(tmp_path, (), text, truths_from_names=True)
    scored = study.people[["truth", "level", "correct"]].to_numpy().tolist()
    assert scored == [["toilet paper", "11", 1], ["anchor", "9", 0]] and not notes(study, "warning")
    (warning,) = notes(load(tmp_path, (), text.replace("_9", "")), "warning")
    assert "truth.csv" in warning


def test_near_misses_are_listed_and_a_ruling_holds_for_one_true_class(tmp_path):
    answers = [("apple", "it's an apple"), ("kangaroo", "kangoroo"), ("puppy", "dog"), ("dog", "dog"), ("cat", "dog")]
    rows = "".join(f"p,s{number},{truth},{typed}\n" for number, (truth, typed) in enumerate(answers))
    (tmp_path / "a.csv").write_text(f"subject,stimulus,truth,answer\n{rows}")
    study = load_study(tmp_path / "a.csv")
    assert study.people.correct.tolist() == [0, 0, 0, 1, 0]
    assert [note.split('"')[1] for note in notes(study, "near")] == ["it's an apple", "kangoroo"]

    assert main(["study", "import", str(tmp_path / "a.csv"), "--out", str(tmp_path / "first")]) == 0
    rulings = pd.read_csv(tmp_path / "first/near_misses.csv")
    assert set(rulings.truth[:2]) == {"apple", "kangaroo"} and set(rulings.truth[2:]) == {"puppy", "cat"}
    rulings["accept"] = ["no" if truth == "cat" else "Yes" for truth in rulings.truth]
    rulings.to_csv(tmp_path / "ruled.csv", sep=";", index=False)
    flags = ["--synonyms", str(tmp_path / "ruled.csv"), "--synonyms", str(tmp_path / "first/synonyms.csv")]
    assert main(["study", "import", str(tmp_path / "a.csv"), *flags, "--out", str(tmp_path / "ruled")]) == 0
    assert pd.read_csv(tmp_path / "ruled/trials.csv").correct.tolist() == [1, 1, 1, 1, 0]
    written = {"settings": tmp_path / "ruled/import.toml", "synonyms": tmp_path / "ruled/synonyms.csv"}
    assert load_study(tmp_path / "a.csv", **written).people.correct.tolist() == [1, 1, 1, 1, 0]


def test_trials_that_timed_out_are_warned_of_and_can_be_excluded(tmp_path):
    common = {"strokes": [], "rt": 9, "fingerprint": "", "truth": "1"}
    answered = SavedTrial(stimulus="a", answer="1", **common)
    unattended = SavedTrial(stimulus="b", answer="", timed_out=True, **common)
    write_record(tmp_path, Record(participant="p", number=0, trials=[answered, unattended]))
    assert "1 of the trials timed out" in notes(load_study(tmp_path), "warning")[0]
    study = load_study(tmp_path, settings=ImportSettings(exclude={"timed_out": True}))
    assert study.people.correct.tolist() == [1] and study.exclusions.trials.tolist() == [1]
