import gzip
import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from gensearch import InputError, Solver
from gensearch.models import find_model
from gensearch.training.examples import random_dots
from gensearch_cli.main import main
from gensearch_core.making import constellation_from_outline
from gensearch_core.outline import covered_dots
from gensearch_models.drawings.reading import read_drawings
from tests.objects.shapes import DRAWINGS, outline, stimulus
from tests.server.examples import assert_same_solution

solver = Solver("cpu")


def train(source, out):
    return main(["train", f"--drawings={source}", f"--out={out}", "--steps=25"])


@pytest.fixture(scope="module", params=["quickdraw", "pictures"])
def model(request, tmp_path_factory):
    """Of the same drawings as the stimuli, but smaller and wider."""
    folder = tmp_path_factory.mktemp("drawings")
    (source := folder / "source").mkdir()
    for word, lines in DRAWINGS.items():
        if request.param == "pictures":
            Image.fromarray(~outline(word)).convert("L").resize((260, 220)).save(source / f"{word}.png")
        else:
            row = {"word": word, "drawing": [(np.array(line) * (0.8, 0.7)).T.tolist() for line in lines]}
            (source / f"{word}.ndjson.gz").write_bytes(gzip.compress(json.dumps(row).encode() + b"\r\n\n"))
    assert train(source, folder / "model") == 0
    return folder / "model"


def test_the_right_drawing_is_bent_onto_the_dots(model):
    for solution in solver.solve_set([stimulus(word, 11) for word in DRAWINGS], model):
        assert solution.correct and solution.confidence is None  # one drawing of a class leaves none to calibrate on
        assert np.isin(solution.constellation.true_dots, solution.best.covered).mean() > 0.8


def test_a_cue_is_followed_and_a_worker_needs_no_folder(model):
    cued = solver.solve(stimulus("star"), model, classes="house")
    assert cued.label_name == "house"
    assert_same_solution(
        solver.solve(stimulus("star"), pickle.loads(pickle.dumps(find_model(model))), classes="house"), cued
    )


def test_the_settings_of_a_search_for_digits_apply(model):
    item = stimulus("umbrella")
    small = {"population": 30, "generations": 2}
    first = solver.solve(item, model, populations=[-1], tracer="off", **small)
    everyone = first.history[-1].population
    assert first.correct and first.answer.level == 9 and first.answer.decision_time and len(set(everyone.labels)) == 3
    assert all(np.array_equal(each.covered, covered_dots(each.outline, item.dots)) for each in everyone)
    primed = solver.solve(item, model, start=first, tracer="off", **small)
    assert np.array_equal(primed.history[0].best.outline, first.history[-1].best.outline) and not primed.comparisons
    cold = solver.solve(item, model, warm_start=0, classes="star,house", **small)
    assert {cold.label_name} | set(cold.history[-1].leader_names) == {"star", "house"}


def test_a_shape_is_found_mirrored_and_in_any_turn(model):
    item = constellation_from_outline(np.rot90(outline("umbrella")[:, ::-1], 2), 9, 0.002, 0, "fallen")
    best = solver.solve(item, model, pose="any", classes="umbrella", population=60).best
    assert abs(best.pose.turn) > 160 and np.isin(item.true_dots, best.covered).mean() > 0.8


def test_train_calibrates_what_it_trains(tmp_path):
    rows = [
        {"word": word, "drawing": [(np.array(line) * (width, 0.7)).T.tolist() for line in lines]}
        for word, lines in DRAWINGS.items()
        for width in (0.6, 0.7, 0.8)
    ]
    (tmp_path / "all.ndjson").write_text("\n".join(map(json.dumps, rows)))
    command = ["train", f"--drawings={tmp_path / 'all.ndjson'}", f"--out={tmp_path / 'model'}", "--steps=25"]
    assert main([*command, "--calibrate-on=20"]) == 0
    assert len(find_model(tmp_path / "model").collection.library) == len(rows)
    own, noise = solver.solve([stimulus("star"), random_dots(200, np.random.default_rng(0), 320)], tmp_path / "model")
    assert (own.label_name, own.verdict, noise.verdict) == ("star", "found", "noise")


def test_a_model_is_never_overwritten_and_damage_is_named(model, tmp_path, capsys):
    assert train(model.with_name("source"), model) == 1 and "is not empty" in capsys.readouterr().err
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "drawings.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"drawings\.safetensors: is damaged"):
        find_model(copy)


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"word": "a", "drawing": []}', '{"word": "a", "drawing": [[[1, 2], [3]]]}']
)
def test_a_bad_line_is_named(line, tmp_path):
    (tmp_path / "a.ndjson").write_text('{"word": "a", "drawing": [[[1], [2]]]}\n' + line)
    with pytest.raises(InputError, match=r"a\.ndjson: line 2: must be JSON"):
        read_drawings(tmp_path / "a.ndjson")
