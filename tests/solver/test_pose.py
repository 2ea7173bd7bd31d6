import json

import numpy as np
import pytest
import torch

from gensearch import Pose, Solver, load_results, read_all
from gensearch.pose.finding import PoseWeights
from gensearch.pose.genes import MovingPose
from gensearch.warm_start.sketches import sketch_weights
from gensearch_cli.main import main
from gensearch_core.pose import USUAL_POSE
from tests.server.examples import assert_same_solution
from tests.solver.cases import constellations, outlined, random_poses, scene_of

SMALL = {"population": 60, "generations": 4, "warm_start": 6_000}
MOVED = Pose(15, -12, 0.8, 20)
solver = Solver("cpu")


@pytest.mark.parametrize("recogniser", ["on", "off"])
def test_a_moved_object_is_found_with_its_pose_and_fits_worse_without(recogniser):
    items = constellations(8, pose=MOVED)
    auto = solver.solve(items, "mnist", recogniser=recogniser, **SMALL)
    fixed = solver.solve(items, "mnist", recogniser=recogniser, pose="fixed", **SMALL)
    assert [each.correct for each in auto].count(True) >= 6
    assert np.mean([each.evidence for each in auto]) > 1.2 * np.mean([each.evidence for each in fixed])
    errors = np.median([each.best.pose for each in auto], axis=0) - MOVED
    assert (abs(errors) < (4, 4, 0.1, 12)).all()
    assert {each.best.pose for each in fixed} == {USUAL_POSE} and auto[0].best.latent.shape == (64,)


def test_auto_keeps_more_centred_objects_in_the_usual_pose_than_free():
    auto, free = (solver.solve_set(constellations(6), pose=pose, **SMALL) for pose in ("auto", "free"))
    assert sum(each.best.pose == USUAL_POSE for each in auto) > sum(each.best.pose == USUAL_POSE for each in free)


def test_with_any_turn_a_digit_on_its_head_is_found_in_that_pose():
    items = [item for item in constellations(12, pose=Pose(turn=160)) if item.true_label in (2, 3, 4, 7)][:3]
    solutions = list(solver.solve_set(items, "mnist", pose="any", **SMALL))
    assert sum(each.correct and abs(each.best.pose.turn) > 120 for each in solutions) >= 2


def test_the_recogniser_spares_a_centred_digit_the_search_for_a_pose():
    item = constellations(1)[0]
    guided, unguided = (solver.solve(item, "mnist", recogniser=choice, **SMALL) for choice in ("on", "off"))
    assert guided.comparisons == SMALL["warm_start"] < unguided.comparisons / 10
    assert solver.solve(item, "mnist", **SMALL | {"warm_start": 0}).comparisons == 0


def test_a_pose_survives_the_way_through_its_genes():
    poses = random_poses(1, 500)
    assert torch.equal(MovingPose().poses(MovingPose().genes_for(poses)), poses)


def test_the_weights_of_a_pose_are_those_of_the_dots_moved_back():
    dots = constellations(1, noise=0)[0].dots
    bank = outlined().bank(scene_of([dots], warm_start=1_000).spec)
    scene = scene_of([dots], level=11, noise=0.002)
    usual = bank.sums(sketch_weights(scene), 1_000)[0]
    shifted = scene_of([dots + np.array([8, -8])], level=11, noise=0.002)
    weights = PoseWeights.of(shifted, MovingPose())(MovingPose().genes_for(torch.tensor([[Pose(8, -8), Pose(-8, 8)]])))
    right, wrong = bank.sums(weights, 1_000)[0]
    assert torch.equal(bank.sums_of(weights, torch.arange(1_000)[None])[0, 0], right)
    assert torch.equal(bank.sums_of_first(weights, 1_000)[0, 0], right)
    assert np.corrcoef(usual, right)[0, 1] > 0.99 > 0.7 > np.corrcoef(usual, wrong)[0, 1]


def test_make_writes_poses_and_solve_reports_and_keeps_them(shared, tmp_path, capsys):
    make = ["make", "--dataset=mnist", f"--data={shared / 'mnist'}", "--count=2"]
    assert main([*make, f"--out={tmp_path}/usual.npz"]) == 0
    assert main([*make, f"--out={tmp_path}/posed.npz", "--shift=20", "--scale", "0.7", "0.8", "--turn=30"]) == 0
    poses = np.load(tmp_path / "posed.npz")["poses"]
    assert poses.shape == (2, 4) and (abs(poses - (0, 0, 0.75, 0)) <= (20, 20, 0.05, 30)).all()
    for usual, posed in zip(read_all(tmp_path / "usual.npz"), read_all(tmp_path / "posed.npz"), strict=True):
        assert len(posed.true_dots) < len(usual.true_dots) and posed.true_label == usual.true_label
    capsys.readouterr()
    flags = [f"--set={name}={value}" for name, value in SMALL.items()]
    assert main(["solve", f"{tmp_path}/posed.npz", "--model=mnist", "--json", f"--out={tmp_path}/out", *flags]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    solutions = solver.solve_set(tmp_path / "posed.npz", "mnist", **SMALL)
    for row, kept, solution in zip(rows, load_results(tmp_path / "out"), solutions, strict=True):
        assert Pose(**row["pose"]) == solution.best.pose != USUAL_POSE
        assert_same_solution(kept, solution)


@pytest.mark.parametrize("flags", ["--shift=-1", "--shift=nan", "--scale 1.1 0.7", "--scale 1 9", "--turn=200"])
def test_a_bad_pose_for_make_is_one_line(flags, tmp_path, capsys):
    assert main(["make", "--dataset=mnist", f"--out={tmp_path}/set.npz", *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"gensearch: {flags[:6]}")


def test_auto_keeps_the_usual_pose_without_a_warm_start_and_through_the_papers_mutation():
    settings = {"warm_start": 0, "operators": "paper", "population": 40, "generations": 1, "populations": [0, 1]}
    for generation in solver.solve(constellations(1)[0], **settings).history:
        assert sum(each.pose == USUAL_POSE for each in generation.population) > 10
