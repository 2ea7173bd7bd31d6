"""No two people become one, and nobody's trials are lost because someone else left early."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gensearch_core.errors import InputError
from gensearch_study import ImportSettings, load_study
from gensearch_study.importing.json_tables import read_json
from tests.study.test_importing import load, notes
from tests.study.test_programs import CASES, PSYCHOPY, as_csv


def counts(study):
    return study.people.observer.value_counts(sort=False).to_dict()


def trials(first=0, said="1", **fields):
    return [{"image": f"s{number}.png", "answer": said, "truth": "1", **fields} for number in range(first, first + 3)]


def psychopy(first=0, said="1", **fields):
    common = {"box.text": said, "corrAns": "1", "psychopyVersion": PSYCHOPY["psychopyVersion"], **fields}
    return [{"image": f"s{number}.png", **common} for number in range(first, first + 3)]


def osweb_results():
    with zipfile.ZipFile(CASES / "osweb-eight.jrzip") as archive:
        return [archive.read(name).decode() for name in archive.namelist()]


@pytest.mark.parametrize("export", ["archive", "text", "table"])
def test_osweb_deals_subject_numbers_in_turn_so_they_name_nobody(tmp_path, export):
    if export == "archive":
        study = load_study(CASES / "osweb-eight.jrzip")
    elif export == "text":
        study = load(tmp_path, (), "\n".join(osweb_results()), "results.txt")
    else:
        rows = [row | result["context"] for result in map(json.loads, osweb_results()) for row in result["data"]]
        study = load(tmp_path, (), as_csv(rows))
    assert list(counts(study).values()) == [10] * 8 and not notes(study, "repeat")


@pytest.mark.parametrize("order", [None, [0, 1, 2], [2, 0, 1]])
def test_someone_who_left_early_keeps_their_trials_and_costs_nobody_else_theirs(tmp_path, order):
    path = CASES / "osweb-dropout.jrzip"
    if order:
        with zipfile.ZipFile(path) as archive:
            results = [archive.read(name).decode() for name in archive.namelist()]
        path = tmp_path / "results.txt"
        path.write_text("\n".join(results[place] for place in order))
    study = load_study(path)
    assert sorted(counts(study).values()) == [4, 10, 10]
    assert ["is cut off" in warning for warning in notes(study, "warning")] == [True]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["[{}]", '{{"data": [{}]}}']), st.integers(10, 200))
def test_json_that_is_cut_anywhere_gives_its_whole_entries_and_a_warning(form, length):
    entry = json.dumps({"a": "caf\u00e9 ]", "b": [1.5e-9, None, True], "c": -2})
    whole = form.format(", ".join([entry] * 4))
    warnings = []
    assert len(read_json(whole[:length], warnings.append).rows) == whole[:length].count(entry) and len(warnings) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1}, {"a" 2}, {"a": 3}]', "not valid JSON"),
        ("[" * 200_000, "nested too deeply"),
        (json.dumps([{str(number): 1} for number in range(4_000)]), "most rows lack nearly all"),
        ("stimulus,answer" + ",id" * 20_000 + "\na,b" * 20_000, "more than 5,000 columns"),
    ],
    ids=["damaged", "deep", "sparse", "wide"],
)
def test_damaged_or_outsized_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, (), text)


@pytest.mark.parametrize(
    ("field", "file"),
    [("Pseudonym*", "a.csv"), ("Participant code", "a.csv"), ("Kood*", "a.csv"), ("Kood", "otter_dots_2024.csv")],
)
def test_psychopys_dialog_may_call_the_participant_anything(tmp_path, field, file):
    study = load(tmp_path, (), as_csv(psychopy(**{field: "otter", "Age*": 23, "Gender": "f"})), file)
    assert counts(study) == {"otter": 3} and not notes(study, "warning")


def test_a_pseudonym_is_the_observer():
    assert counts(load_study(CASES / "psychopy-pseudonym.csv")) == {"otter": 2}


def test_a_column_that_may_be_the_participant_is_named_in_the_warning(tmp_path):
    (warning,) = notes(load(tmp_path, (), as_csv(psychopy(Kood="otter"))), "warning")
    assert 'if "Kood" is the participant' in warning


def test_a_guessed_column_never_joins_two_files(tmp_path):
    for first in (0, 3):
        (tmp_path / f"{first}.csv").write_text(as_csv(psychopy(first, **{"Gender*": "female"})))
    with pytest.raises(InputError, match=r'has "female" as its Gender\*'):
        load_study(tmp_path)


@pytest.mark.parametrize(
    "rows",
    [
        trials(who="ann") + trials(who="ben"),
        trials(who="ann") + trials(3, who="ben"),
        sorted(trials(who="ann") + trials(1, who="ben"), key=lambda row: row["image"]),
        psychopy(who="ann") + psychopy(3, who="ben"),
    ],
)
def test_an_unknown_column_that_could_split_a_table_is_a_question(tmp_path, rows):
    with pytest.raises(InputError, match=r'data\.csv: "who" may tell participants apart'):
        load(tmp_path, (), as_csv(rows))
    assert counts(load(tmp_path, (), as_csv(rows), columns={"observer": "who"})) == {"ann": 3, "ben": 3}
    as_one = load(tmp_path, (), as_csv(rows), columns={"observer": "(file)"})
    assert list(counts(as_one)) == ["data"] and not notes(as_one, "warning")


def test_two_labs_that_both_count_from_one_are_a_question_and_two_blocks_are_not(tmp_path):
    text = as_csv(trials(subject=1, lab="a") + trials(subject=1, lab="b"))
    with pytest.raises(InputError, match=r'observer = "subject \+ lab" if so'):
        load(tmp_path, (), text)
    assert counts(load(tmp_path, (), text, columns={"observer": "subject + lab"})) == {"1 a": 3, "1 b": 3}
    assert len(notes(load(tmp_path, (), text.replace("lab", "block")), "repeat")) == 3


def test_one_id_in_two_whole_runs_is_a_question_and_in_a_restart_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text(as_csv(trials(subject=1)))
    (tmp_path / "b.csv").write_text(as_csv(trials(said="2", subject=1)))
    with pytest.raises(InputError, match=r'b\.csv, line 2: has "1" as its subject, as .*a\.csv'):
        load_study(tmp_path)
    for column, expected in (("(file)", {"a": 3, "b": 3}), ("subject", {"1": 3})):
        assert counts(load_study(tmp_path, settings=ImportSettings(columns={"observer": column}))) == expected
    (tmp_path / "b.csv").write_text(as_csv(trials(subject=1)[:1]))
    assert "both count as one participant" in notes(load_study(tmp_path), "warning")[0]
