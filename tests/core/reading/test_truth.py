"""Names, levels, true dots and outlines that a user attaches to a folder."""

import json
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from gensearch_cli.inputs import Inputs
from gensearch_core.iou import covered_by
from gensearch_core.making import make_constellation, render
from gensearch_core.outline import outline_of
from gensearch_core.reading import read, read_all
from gensearch_core.reading.truth import truth_in_name
from gensearch_study.stimuli import read_stimuli
from tests.core.stimuli import digit

THREE = make_constellation(digit(3), 11, rng=1)
SEVEN = make_constellation(digit(7), 9, rng=2)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).resize((320, 320), Image.Resampling.NEAREST).save(path)


def publish(root, name, item, outlines="outlines"):
    save(root / "constellations" / f"{name}.png", render(item.dots))
    save(root / "dotted" / f"{name}.png", render(item.dots[item.true_dots]))
    if outlines:
        save(root / outlines / f"{name.rpartition('_')[0]}.png", outline_of(digit(3)))


def truths(source):
    return [
        (item.true_name, item.level, None if item.true_dots is None else item.true_dots.tolist())
        for item in read_all(source)
    ]


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "a.png", render(THREE.dots))
    save(tmp_path / "b.png", render(SEVEN.dots))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("toilet_paper_02s_11", ("toilet paper", "11")),
        ("piano_12241_9", ("piano", "9")),
        ("clipper1_07s_17", ("clipper", "17")),
        ("teddy_bear_13", ("teddy bear", "13")),
        ("7_11", ("7", "11")),
        ("stim_2", None),
        ("stim_07", None),
        ("cat", None),
    ],
)
def test_the_object_and_level_in_a_name(name, expected):
    truth = truth_in_name(name)
    assert (truth and (truth.name, truth.level)) == expected


def test_the_published_layout_however_it_is_named(tmp_path, monkeypatch):
    publish(tmp_path / "tea_pot_01b", "tea_pot_01b_11", THREE, outlines="Outline")
    publish(tmp_path / "wig_02s", "wig_02s_9", SEVEN, outlines=None)
    expected = [("tea pot", "11", THREE.true_dots.tolist()), ("wig", "9", SEVEN.true_dots.tolist())]
    assert truths(tmp_path) == expected
    assert truths(tmp_path / "wig_02s") == truths(tmp_path / "wig_02s" / "constellations") == expected[1:]
    monkeypatch.chdir(tmp_path / "wig_02s" / "constellations")
    assert truths("wig_02s_9.png") == expected[1:]


def test_numbered_stimuli_get_their_true_dots_but_no_name_or_level(tmp_path):
    publish(tmp_path, "stim_1", THREE, outlines=None)
    publish(tmp_path, "stim_11", SEVEN, outlines=None)
    assert truths(tmp_path) == [(None, None, item.true_dots.tolist()) for item in (THREE, SEVEN)]


def test_an_outline_stands_in_for_missing_true_dots(tmp_path):
    publish(tmp_path, "three_11", THREE)
    (tmp_path / "dotted" / "three_11.png").unlink()
    assert truths(tmp_path) == [("three", "11", covered_by(outline_of(digit(3)), THREE).tolist())]


def test_the_true_dots_of_another_stimulus_fail_only_that_one(tmp_path):
    publish(tmp_path, "a_11", THREE)
    publish(tmp_path, "b_11", THREE)
    save(tmp_path / "dotted" / "a_11.png", render(SEVEN.dots[SEVEN.true_dots]))
    wrong, right = read_all(tmp_path)
    assert "does not show the true dots in" in wrong.error and right.true_name == "b"


def test_the_published_samples(shared):
    items = list(read_all(sorted((shared / "published" / "constellations").glob("[bp]*4*_11.jpg"))[:2]))
    assert [(item.true_name, item.level, len(item.true_dots)) for item in items] == [
        ("bag", "11", 126),
        ("piano", "11", 120),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "stimulus,truth,level\na,tea pot,11\nb,7,9\n",
        "My stimuli\r\n\r\nLevel;File name;Object\r\n11,0;images\\A.PNG;tea\xa0pot\r\n;;\r\n9,0;b.png;7,0\r\n",
        '\ufeff"stimulus"\t"name"\t"level"\t"outline"\n"a"\t"tea pot"\t11\tNA\n"b"\t"7"\t9\tNA\n"b"\t"7"\t9\tNA',
    ],
)
def test_a_table_as_people_save_it(folder, text):
    (folder / "Truth.csv").write_bytes(text.encode())
    expected = [("tea pot", "11", None), ("7", "9", None)]
    assert truths(folder) == truths(sorted(folder.iterdir())) == expected
    stimuli = read_stimuli(folder)
    assert (stimuli.truth("a"), stimuli.levels) == ("tea pot", {"a": "11", "b": "9"})


def test_a_table_names_files_of_true_dots_and_outlines_which_are_no_stimuli(folder):
    np.savetxt(folder / "a_dots.csv", 2 * THREE.dots[THREE.true_dots], delimiter=",")
    line = SEVEN.dots[SEVEN.true_dots[:5]]
    (folder / "b.json").write_text(json.dumps([line.tolist()]))
    (folder / "truth.csv").write_text("stimulus,label,dotted,outline\na,3,a_dots.csv,\nb,boot,,b.json\n")
    a, b = read_all(folder)
    assert (a.true_label, a.true_dots.tolist()) == (3, THREE.true_dots.tolist())
    assert (b.true_name, b.true_dots.tolist()) == ("boot", covered_by([line], SEVEN).tolist())


def test_what_a_table_leaves_out_or_adds_is_said(folder, caplog):
    (folder / "truth.csv").write_text("stimulus,truth,kind\na,cat,pet\nc,dog,pet\n")
    assert [name for name, _, _ in truths(folder)] == ["cat", None]
    for words in ("not used: kind", "no row for 1 of the stimuli, such as 'b'", "the folder lacks, such as 'c'"):
        assert words in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"a,cat\nb,dog\n", "needs a column named stimulus"),
        (b"stimulus,truth\na,cat\nA.png,dog\n", "line 3: says something else of 'A.png'"),
        (b"stimulus,name,class\na,cat,pet\n", "the columns name and class mean the same"),
        (b"stimulus,truth\na,pot, tea\n", "line 2: has more cells"),
        (b"stimulus,truth\na,caf\xe9\n", "save it as CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_one_failure(folder, text, cause):
    (folder / "truth.csv").write_bytes(text)
    [failure] = read_all(folder)
    assert "truth.csv: " in failure.error and cause in failure.error


def test_a_changed_truth_changes_the_inputs_but_not_the_dots(folder):
    def identity(truth):
        (folder / "truth.csv").write_text(f"stimulus,truth\na,{truth}\nb,dog\n")
        assert np.array_equal(read(folder / "a.png").dots, THREE.dots)
        with closing(Inputs(read_all(folder))) as inputs:
            return inputs.sha256

    assert identity("cat") == identity("cat") != identity("cow")
