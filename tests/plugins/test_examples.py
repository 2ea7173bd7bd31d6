"""Each example works in process, in a set that resumes, and on a server by its entry point."""

import json
import pkgutil

import numpy as np
import pytest
import torch

from gensearch import InputError, Pose, Solver, calibrate, load_results, make_constellation
from gensearch.training.examples import random_dots
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_core.outline import covered_dots
from gensearch_core.sets import write_set
from tests.server.examples import assert_same_solution, ring

pytestmark = pytest.mark.usefixtures("installed_plugins")
SMALL = {"model": "mnist", "population": 24, "generations": 3, "warm_start": 600}
EXAMPLES = [
    ("model", "shapes", "shapes_prior:Shapes"),
    ("fitness", "tidy", "tidy_fitness:Tidy"),
    ("method", "cma", "cma_method:CmaEs"),
]
each_example = pytest.mark.parametrize(("setting", "name", "code"), EXAMPLES)
solver = Solver("cpu")


def as_object(setting, code):
    return pkgutil.resolve_name(code)() if setting == "model" else pkgutil.resolve_name(code)


@each_example
def test_the_object_and_its_name_give_one_search_that_improves(setting, name, code):
    cold = SMALL | {"warm_start": 0, "generations": 8, "pose": "free"}
    solution = solver.solve(ring(), **cold | {setting: as_object(setting, code)})
    named = solver.solve(ring(), **cold | {setting: name})
    assert [each.best.fitness for each in solution.history] == [each.best.fitness for each in named.history]
    assert solution.history[-1].best.fitness > solution.history[0].best.fitness
    assert solution.best.fitness != solver.solve(ring(), **cold).best.fitness
    assert np.array_equal(solution.best.covered, covered_dots(solution.best.outline, ring().dots))
    assert (solution.confidence, solution.verdict) == (None, None) and solution.picture()
    assert solution.spec == named.spec and named.answer.provenance.libraries["gensearch-examples"] == "1"


@each_example
def test_a_set_is_kept_and_resumes(setting, name, code, tmp_path, capsys):
    write_set([ring(0), ring(1)], tmp_path / "set.npz")
    flags = [f"--{key}={value}" for key, value in {"model": "mnist", setting: name}.items()]
    flags += [f"--set={key}={value}" for key, value in SMALL.items() if key != "model"]
    command = ["solve", str(tmp_path / "set.npz"), "--json", f"--out={tmp_path / 'out'}", *flags]
    assert main(command) == 0
    first = list(load_results(tmp_path / "out"))
    (tmp_path / "out" / "records" / "000001.npz").unlink()
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert "1 of 2 are already solved" in err and len(list(map(json.loads, out.splitlines()))) == 4
    fresh = solver.solve_set(tmp_path / "set.npz", **SMALL | {setting: name})
    for before, resumed, expected in zip(first, load_results(tmp_path / "out"), fresh, strict=True):
        assert_same_solution(before, expected)
        assert_same_solution(resumed, expected)


@each_example
def test_a_server_gives_the_local_result_and_takes_no_object(setting, name, code, server):
    options = SMALL | {setting: name}
    expected = solver.solve(ring(), **options)
    with Client(server.address) as client:
        assert_same_solution(client.solve(ring(), **options), expected)
        job = client.jobs.submit([ring()], **options)
        assert_same_solution(*client.jobs.fetch(job.id, wait=True), expected)
        client.jobs.delete(job.id)
        with pytest.raises(InputError, match=f"^{setting}: a server takes only the name"):
            client.solve(ring(), **{setting: as_object(setting, code)})


@pytest.mark.parametrize("settings", [{}, {"method": "gradient", "gradient_steps": 6, "rate_high": 0.02}])
def test_the_generator_of_64_pixels_finds_its_own_shapes_in_any_pose(settings):
    shapes = as_object("model", "shapes_prior:Shapes")
    images = shapes.draw(torch.cat([torch.eye(4), torch.full((4, 4), 0.3)], 1)).numpy()
    items = [make_constellation(image, label=label, pose=Pose(12, -9, 0.9, 0)) for label, image in enumerate(images)]
    solutions = list(solver.solve_set(items, **SMALL | settings | {"model": shapes, "pose": "auto"}))
    assert all(each.correct for each in solutions) and solutions[0].best.image.shape == (64, 64)


def test_a_prior_may_draw_outlines_and_classify_them():
    from faulty import Outlines

    line = make_constellation(np.repeat(np.uint8([255, 0]), [20, 8])[:, None].repeat(28, 1))
    solution = solver.solve(line, pose="fixed", **SMALL | {"model": Outlines()})
    assert solution.label_name == "lower" and set(solution.best.covered) >= set(line.true_dots)


def test_one_call_calibrates_a_prior():
    shapes = as_object("model", "shapes_prior:Shapes")
    settings = {"population": 24, "generations": 1, "warm_start": 600}
    latents = torch.randn((31, shapes.genes), generator=torch.Generator().manual_seed(0))
    labels = latents[:, :4].argmax(1).tolist()
    *items, last = (
        make_constellation(image, label=label)
        for image, label in zip(shapes.draw(latents).numpy(), labels, strict=True)
    )
    calibrated = calibrate(shapes, items, device="cpu", pose="fixed", **settings)
    noise = [random_dots(90, np.random.default_rng(seed)) for seed in range(7)]
    own, *others = solver.solve([last, *noise], calibrated, pose="fixed", **settings)
    verdicts = [each.verdict for each in others]
    assert (own.correct, own.verdict) == (True, "found")
    assert set(verdicts) <= {"noise", "unknown"} and "noise" in verdicts  # so small a calibration is often unsure
    assert solver.solve(last, calibrated, fitness="tidy", **settings).confidence is None


def test_a_prior_needs_no_class_names():
    class Discs:
        name = "discs"
        identity = "discs 1"
        genes = 1

        def draw(self, latents):
            distances = torch.hypot(*torch.meshgrid(*[torch.arange(28) - 13.5] * 2, indexing="ij"))
            return (255 * (distances < 8 + 2 * latents[:, :, None])).to(torch.uint8)

    solution = solver.solve(ring(), **SMALL | {"model": Discs()})
    assert (solution.label_name, solution.answer.decision_time, solution.answer.race_won) == ("object", None, None)


def test_another_librarys_method_leaves_the_pose_alone_unless_asked():
    for method in ("cma", "pygad"):
        usual, free = (solver.solve(ring(), method=method, pose=pose, **SMALL) for pose in ("auto", "free"))
        assert usual.history[-1].poses is None and free.history[-1].poses is not None
