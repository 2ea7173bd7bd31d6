"""`make test-gpu`."""

import pytest
import torch

from gensearch import Pose, Solver
from gensearch.devices import gpu_count
from gensearch.doctor.checks import identical_searches
from gensearch.engine import Engine
from gensearch.kernels.networks.choosing import generator_for
from gensearch.kernels.networks.torch_generator import TorchGenerator
from gensearch_core.errors import GenSearchError
from gensearch_core.spec import resolve_spec
from gensearch_models.model import load_model
from tests.solver.cases import (
    CPU,
    assert_same_solution,
    assert_twin_agrees,
    awkward_images,
    constellations,
    drained,
    generated,
    latents,
    summary,
)

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpu_count(), reason="needs a CUDA GPU")]
GPU = torch.device("cuda:0")


@pytest.mark.parametrize("canny", [(40, 120), (100, 180), (0, 0)])
def test_the_cuda_twin_agrees_with_opencv(canny):
    from gensearch.kernels.outlines import cuda

    images = torch.cat([generated("mnist", 1000), generated("fashion", 1000), awkward_images()])
    assert_twin_agrees(cuda, images, canny, GPU)


@pytest.mark.parametrize("form", [generator_for, TorchGenerator])
@pytest.mark.parametrize("kind", ["plain", "conditional"])
def test_the_gpu_draws_the_cpus_images(form, kind):
    generator = load_model("fashion").generator(kind)
    genes = latents(1_001, generator.genes) * torch.linspace(0, 5, 1_001)[:, None]
    assert torch.equal(form(generator, GPU)(genes.to(GPU)).cpu(), generator_for(generator, CPU)(genes))


@pytest.mark.parametrize("settings", [{"preset": "paper", "generations": 5}, {"tracer": "off"}])
def test_a_search_without_the_tracer_has_the_cpus_generations(settings):
    items = constellations(2, pose=Pose(15, -12, 0.8, 20))
    here, there = (list(Solver(device).solve_set(items, **settings)) for device in ("cuda", "cpu"))
    assert identical_searches(here, there)


@pytest.mark.parametrize(
    "settings",
    [{}, {"preset": "paper", "generations": 3}, {"method": "gradient", "gradient_steps": 40}],
)
def test_a_search_is_the_same_alone_and_in_a_batch(settings):
    solver = Solver("cuda")
    items = constellations(20)
    together = list(solver.solve_set(items, **settings))
    assert_same_solution(solver.solve(items[7], **settings), together[7])


def test_auto_takes_the_gpu_and_solves():
    solver = Solver()
    assert solver.device.startswith("GPU")
    assert sum(solution.correct for solution in solver.solve_set(constellations(100))) >= 85


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "generations": 3}])
def test_graphs_give_what_plain_launches_give(settings):
    spec = resolve_spec(settings.pop("preset", "default"), **settings)
    runs = []
    plain = Engine("cuda")
    replaying = Engine("cuda")
    plain.replayer = None
    for engine in (plain, replaying, replaying):
        for key, item in enumerate(constellations(21)):
            engine.add(key, load_model("mnist"), item.dots, spec, 0)
        runs.append(summary(drained(engine)))
    assert runs[0] == runs[1] == runs[2] and replaying.replayer.replays and not replaying.replayer.failure


def test_the_tracer_and_a_pose_agree_with_the_cpu():
    item = constellations(1, pose=Pose(15, -12, 0.8, 20))[0]
    cpu = Solver("cpu")
    gpu = Solver("cuda")
    assert gpu.trace(item).chances == pytest.approx(cpu.trace(item).chances, abs=0.01)
    assert gpu.solve(item).best.pose == pytest.approx(cpu.solve(item).best.pose, abs=8)


def test_the_open_model_agrees_with_the_cpu():
    item = constellations(1)[0]
    try:
        expected = Solver("cpu").solve(item, "open")
    except GenSearchError as error:
        if "download" not in str(error):
            raise
        pytest.skip(f"needs a download: {error}")
    assert Solver("cuda").solve(item, "open").label == expected.label
