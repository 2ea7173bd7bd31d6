import csv
import errno
import json
import os
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.results import Run, describe, load_results, open_results
from gensearch_core.showing import painting, pictures
from gensearch_core.solution import Answer, Failure, Generation, Overlap, Provenance, Solution
from gensearch_core.spec import SearchSpec

RUN = Run("hash of the inputs", 20, SearchSpec(population=16), 2**63 - 1, "weights")
SQUARE = np.pad(np.full((14, 14), 255, np.uint8), 7)


def made_up_solution(name="stimulus", generations=3, seed=0):
    random = np.random.default_rng(seed)
    constellation = Constellation(name, [(40, 80), (10, 10), (119, 80)], Frame(320, 200), 1, np.array([0, 1]))
    history = tuple(
        Generation(
            number,
            random.standard_normal((leaders, 5), np.float32),
            np.stack([SQUARE] * leaders),
            np.tile([True, False, True], (leaders, 1)),
            random.standard_normal(leaders, np.float32),
            np.arange(leaders, dtype=np.int32),
            random.random(3, np.float32),
            16 * number,
            (40, 120),
            Overlap(random.random(), None) if seed % 2 else None,
        )
        for number, leaders in enumerate(random.integers(1, 4, generations).tolist())
    )
    provenance = Provenance("shapes", "weights", ("=square", "ring", "bar"), "0.1.0", "a CPU", {"torch": "2"})
    answer = Answer(0, 0.5, (0.5, 0.25, 0.25), -1.5, 1, 11, 0.002, 0.1, provenance)
    return Solution(constellation, RUN.spec, RUN.seed, history, answer)


def keep(folder, *results, run=RUN):
    with open_results(folder, run) as writer:
        for index, result in enumerate(results):
            writer.add(index, result)


def summary_of(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@given(name=st.text(max_size=20), generations=st.integers(1, 10), seed=st.integers(0, 99))
def test_a_solution_loads_back_equal(tmp_path_factory, name, generations, seed):
    folder = tmp_path_factory.mktemp("results")
    solution = made_up_solution(name, generations, seed)
    keep(folder, solution)
    (loaded,) = load_results(folder)
    np.testing.assert_equal(asdict(loaded), asdict(solution))
    assert (loaded.answer, loaded.spec) == (solution.answer, solution.spec)
    assert (loaded.best.latent.dtype, loaded.history[0].coverage.dtype) == (np.float32, bool)


def test_hostile_and_equal_names_stay_apart_inside_the_folder_and_stay_text(tmp_path):
    names = ["a", "a", "A", "../../up", "/etc/x", "=1+1", " @x", "-2", "line\nbreak\0", "é" * 500, "\udcff", ""]
    keep(tmp_path / "deep" / "out", *map(made_up_solution, names))
    rows = summary_of(tmp_path / "deep" / "out")
    assert [path.name for path in tmp_path.glob("*/*")] == ["out"]
    assert {tmp_path / "deep" / "out" / row["picture"] for row in rows} == set(tmp_path.glob("*/*/pictures/*.png"))
    assert len({row["picture"].lower() for row in rows}) == len(names)
    assert [row["name"] for row in rows[5:8]] == ["'=1+1", "' @x", "'-2"]
    assert (rows[0]["label_name"], rows[0]["evidence"], rows[0]["covered"]) == ("'=square", "-1.5", "2")
    assert [solution.name for solution in load_results(tmp_path / "deep" / "out")] == names


def test_failed_and_damaged_items_are_listed_or_named_and_tried_again(tmp_path):
    keep(tmp_path, made_up_solution(), Failure("bad", "bad.png: is blank"), made_up_solution())
    results = load_results(tmp_path)
    assert results[1:2] == [Failure("bad", "bad.png: is blank")]
    assert (len(results), len(list(results.solutions())), results.complete) == (3, 2, False)
    assert summary_of(tmp_path)[1]["error"] == "bad.png: is blank"
    (tmp_path / "records" / "000002.npz").write_bytes(b"PK cut off")
    with pytest.raises(InputError, match=r"000002\.npz: is damaged"):
        results[-1]
    with open_results(tmp_path, RUN) as writer:
        assert [writer.solved(index) is not None for index in range(4)] == [True, False, False, False]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"inputs": "other"}, "inputs"),
        ({"weights": "other"}, "weights"),
        ({"spec": SearchSpec(population=17)}, "population"),
        ({"reference": (1,)}, "reference"),
    ],
)
def test_another_run_is_refused_and_changes_nothing(tmp_path, change, named):
    keep(tmp_path, made_up_solution())
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"differs in {named}"):
        keep(tmp_path, run=replace(RUN, **change))
    assert contents(tmp_path) == before


def test_a_run_that_kept_nothing_does_not_block_another(tmp_path):
    keep(tmp_path, run=replace(RUN, seed=1))
    keep(tmp_path, made_up_solution())
    assert load_results(tmp_path).run["seed"] == RUN.seed


@pytest.mark.parametrize("name", ["notes.txt", "run.json"])
def test_someone_elses_files_are_refused_and_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(InputError):
            keep(out, made_up_solution())
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_second_writer_at_once_is_refused(tmp_path):
    with open_results(tmp_path, RUN), pytest.raises(InputError, match="another process"):
        keep(tmp_path)


def test_results_of_other_weights_are_not_mixed_in(tmp_path):
    with pytest.raises(GenSearchError, match="weights changed"):
        keep(tmp_path, made_up_solution(), run=replace(RUN, weights="earlier"))


def test_a_full_disk_damages_nothing(tmp_path, monkeypatch):
    keep(tmp_path, made_up_solution())
    before = contents(tmp_path)

    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space") as caught:
        keep(tmp_path, made_up_solution(seed=1), made_up_solution())
    assert caught.value.filename.startswith(str(tmp_path))
    assert contents(tmp_path) == before


def test_a_newer_or_foreign_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a results folder"):
        load_results(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format": "gensearch-results", "version": 4}))
    with pytest.raises(InputError, match="needs a newer GenSearch"):
        load_results(tmp_path)


def test_iou_is_with_the_reference_or_else_the_truth():
    solution = made_up_solution()
    assert (describe(solution)["iou_dots"], describe(solution)["iou_mistakes"]) == (1 / 3, 0)
    assert (describe(solution, np.array([2]))["iou_dots"], describe(solution, np.array([2]))["iou_mistakes"]) == (
        0.5,
        1,
    )


def test_the_picture_has_each_dot_in_its_place_and_colour(tmp_path):
    keep(tmp_path, made_up_solution())
    with Image.open(tmp_path / summary_of(tmp_path)[0]["picture"]) as picture:

        def colour_at(column, x, y):
            left = pictures.MARGIN + column * (pictures.PANEL + pictures.GAP)
            scale = pictures.PANEL / 160
            return picture.convert("RGB").getpixel(
                (left + int((x + 0.5) * scale), pictures.HEADER + int((y + 0.5) * scale))
            )

        assert (colour_at(0, 40, 80), colour_at(0, 80, 40)) == (painting.DOT, painting.SKY)
        assert (colour_at(1, 40, 80), colour_at(1, 10, 10)) == (painting.COVERED_DOT, painting.OTHER_DOT)
        assert painting.OUTLINE in {colour_at(1, 80, y / 2) for y in range(72, 88)}


@given(st.integers(1, 1_001))
def test_the_strip_runs_from_the_first_generation_to_the_last_without_repeats(length):
    shown = pictures.milestones(tuple(range(length)))
    assert shown == sorted(set(shown))
    assert (shown[0], shown[-1], len(shown)) == (0, length - 1, min(length, pictures.STRIP))
