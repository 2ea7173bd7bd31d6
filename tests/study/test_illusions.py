"""Kanizsa figures, colour plates and gratings from photographs: their controls, their masks and their scores."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from scipy import ndimage

from gensearch import Solver, read
from gensearch_cli.main import main
from gensearch_core.making import combine
from gensearch_core.sets import write_set
from gensearch_models.datasets import load_dataset
from gensearch_study.experiments.coco import coco_objects
from gensearch_study.experiments.design import Basis, Choice, draw_sources
from gensearch_study.experiments.gratings import line_ends
from gensearch_study.experiments.ishihara import ishihara
from gensearch_study.experiments.kanizsa import figure, shapes
from gensearch_study.experiments.manipulations import experiment_named
from gensearch_study.experiments.photo_gratings import photo_gratings
from gensearch_study.experiments.regions import edge_of, region_iou
from gensearch_study.experiments.running import prepared
from gensearch_study.observers import Function, People, Search
from gensearch_study.stimuli import read_stimuli
from gensearch_study.task.records import Response
from gensearch_study.task.sessions import Sessions
from tests.study.digits import DIGITS

BOX = np.zeros((90, 120), np.uint8)
BOX[20:50, 30:90] = 1
SPELLINGS = {
    "polygon": [[30, 20, 90, 20, 90, 50, 30, 50]],
    "compressed": {"size": [90, 120], "counts": coco_mask.encode(np.asfortranarray(BOX))["counts"].decode()},
    "run lengths": {"size": [90, 120], "counts": [30 * 90 + 20, *[30, 60] * 59, 30, 40 + 30 * 90]},
}


def write_coco(folder, segmentation=SPELLINGS["polygon"], **image):
    Image.fromarray(np.dstack([BOX * 200, BOX * 0 + 60, BOX * 0])).save(folder / "a.png")
    crowd = {"image_id": 7, "category_id": 2, "iscrowd": 1, "segmentation": SPELLINGS["compressed"]}
    fields = {
        "images": [{"id": 7, "file_name": "a.png", "width": 120, "height": 90, **image}],
        "annotations": [{"image_id": 7, "category_id": 1, "segmentation": segmentation}, crowd],
        "categories": [{"id": 1, "name": "brick"}, {"id": 2, "name": "crowd"}],
    }
    (folder / "masks.json").write_text(json.dumps(fields))
    return Choice(str(folder / "masks.json"), "test", None, 1, 0)


def test_turned_inducers_have_the_same_ink_and_places_but_no_longer_spare_the_shape():
    for source in draw_sources(shapes(Choice("", "test", None, 5, 0)), 5, 0, Basis()):
        (aligned, shape), (turned, _), (drawn, _) = (figure(source, 15, arm) for arm in ("aligned", "turned", "drawn"))
        inside = ndimage.binary_erosion(shape, iterations=2)
        assert aligned.mean() == pytest.approx(turned.mean(), rel=0.01)
        assert not aligned[inside].any() and (turned[inside] > 200).sum() > 100
        near = [ndimage.binary_dilation(each > 60)[edge_of(shape)].mean() for each in (aligned, drawn)]
        assert near[0] < 0.7 and near[1] > 0.95


def test_a_plate_shows_its_digit_in_hue_alone():
    for source in draw_sources(DIGITS, 3, 0, Basis()):
        plates = {arm: ishihara(source, 40, arm) for arm in ("colour", "grey", "lightness")}
        lab = {arm: cv2.cvtColor(each.picture / np.float32(255), cv2.COLOR_RGB2Lab) for arm, each in plates.items()}
        discs = ndimage.binary_erosion(lab["grey"][..., 0] > 40)
        mask = plates["grey"].mask
        contrast = {arm: each[discs & mask].mean(0) - each[discs & ~mask].mean(0) for arm, each in lab.items()}
        assert np.abs(lab["colour"] - lab["grey"])[discs][:, 0].mean() < 1
        assert contrast["colour"][1] > 25 and contrast["lightness"][0] > 25 and np.abs(contrast["grey"]).max() < 3


def test_gensearch_reads_colour_plates_and_not_grey_ones(shared, tmp_path):
    mnist = load_dataset("mnist", "test", shared / "mnist")
    with prepared(experiment_named("ishihara", ["40"]), mnist, tmp_path, count=8) as study:
        scores = study.run([Search(Solver("cpu"), preset="fast")]).scores
    accuracy = scores.query("measure == 'accuracy'").set_index("arm").value
    assert accuracy["colour"] >= 0.75 and accuracy["grey"] <= 0.5
    assert read_stimuli(tmp_path / "stimuli").picture("ishihara-colour-40_0").shape == (160, 160, 3)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_mask_gives_the_same_object(tmp_path, spelling):
    data = coco_objects(write_coco(tmp_path, SPELLINGS[spelling], file_name="C:\\labelling\\a.png"))
    expected = np.zeros((160, 160), bool)
    expected[50:110, 20:140] = True
    assert data.class_names == ("brick",)
    assert np.array_equal(data.images[0, ..., 3] > 127, expected)
    assert np.array_equal(data.images[0, ..., 0] > 100, expected)


def test_scrambling_keeps_the_ink_and_loses_the_contour(tmp_path):
    (source,) = draw_sources(coco_objects(write_coco(tmp_path)), 1, 0, Basis())
    whole, scrambled = (photo_gratings(source, 8, arm) for arm in ("grating", "scrambled"))
    assert np.array_equal(whole.picture.sum(axis=1), scrambled.picture.sum(axis=1))
    assert len(whole.distractors) == 0 and len(scrambled.distractors) > 3 * len(scrambled.dots)


def test_a_set_keeps_true_dots_that_lie_as_close_as_a_line(tmp_path):
    line = [(x, 80 + x // 2 % 2) for x in range(20, 140, 2)]
    write_set([item := combine(line, [(5, 5), (90, 20)], "line")], tmp_path / "line.npz")
    assert read(tmp_path / "line.npz").true_dots.tolist() == item.true_dots.tolist()


def test_a_drawing_is_closed_and_filled_before_it_is_scored():
    mask = np.zeros((160, 160), bool)
    mask[40:120, 40:120] = True
    line = edge_of(mask)
    line[40, 70:80] = False
    assert region_iou(line, mask) == pytest.approx(1, abs=0.01)
    assert region_iou(np.roll(line, 40, axis=1), mask) == pytest.approx(1 / 3, abs=0.01)
    assert region_iou(line & False, mask) == 0


def test_people_and_a_segmenting_function_are_scored_against_the_mask(tmp_path):
    def hull_of_the_ends(picture):
        ends = line_ends(picture if picture.ndim == 2 else picture[..., 0]).astype(np.int32)
        return cv2.fillPoly(np.zeros((160, 160), np.uint8), [cv2.convexHull(ends)], 1)

    data = coco_objects(write_coco(tmp_path))
    out = tmp_path / "out"
    left_half = [(x, y, time) for time, (x, y) in enumerate([(20, 50), (79, 50), (79, 109), (20, 109), (20, 50)])]
    with prepared(experiment_named("photo_gratings", ["4"]), data, out, count=1) as study:
        sessions = Sessions(out / "task.toml", out / "data")
        with sessions.claimed():
            sessions.consent("simulated")
            sessions.save("simulated", 0, Response(strokes=[{"points": left_half}], answer="brick", rt=5))
        scores = study.run([Function(hull_of_the_ends, data.class_names), People(out / "data")]).scores
    value = scores.set_index(["observer", "arm", "measure"]).value.to_dict()
    assert [value["People", "grating", name] for name in ("iou_mask", "dice_mask")] == pytest.approx([1 / 2, 2 / 3])
    assert value["hull_of_the_ends", "grating", "iou_mask"] > 0.9 > value["hull_of_the_ends", "scrambled", "iou_mask"]
    assert ("hull_of_the_ends", "grating", "accuracy") not in value


@pytest.mark.parametrize(
    ("changes", "words", "cause"),
    [
        ({"file_name": "b.png"}, "", "b.png is not in"),
        ({"width": 90, "height": 120}, "", "but its masks are for 90 x 120"),
        ({"id": 8}, "", "one is not listed"),
        ({"segmentation": []}, "", "boxes are not enough"),
        ({"segmentation": {"size": [90, 120], "counts": [5, 5]}}, "", "a mask does not fit a.png"),
        ({}, "resnet", "no training split"),
        ({}, "--dataset mnist", "must be a .json file"),
    ],
)
def test_bad_masks_are_one_line(tmp_path, capsys, changes, words, cause):
    flags = ["--dataset", write_coco(tmp_path, **changes).dataset, "--count", "1", "--out", str(tmp_path / "out")]
    assert main(["study", "experiment", "photo_gratings", *flags, "--observers", *words.split()]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
