"""What can be known of the GPU's kernels without a GPU: their answers by emulation, and that they compile."""

import os
import re
import sys
from contextlib import closing

import pytest
import torch

from gensearch import Pose, Solver
from gensearch.kernels.breeding import compare_breeding
from gensearch.kernels.breeding import cuda as cuda_breeding
from gensearch.kernels.networks import choosing
from gensearch.kernels.networks.integer_generator import IntegerGenerator
from gensearch.kernels.networks.torch_generator import TorchGenerator
from gensearch.kernels.outlines import cuda
from gensearch.kernels.outlines.agreement import Disagreement
from gensearch.kernels.outlines.cuda import launching
from gensearch.kernels.outlines.cuda.launching import Input, Output, launch
from gensearch.trial_process import TrialProcess
from gensearch_models.model import load_model
from gensearch_models.networks import Generator
from tests.installing.environments import run, uv
from tests.solver.cases import (
    CPU,
    assert_same_solution,
    assert_twin_agrees,
    awkward_images,
    constellations,
    generated,
    latents,
)
from tests.solver.emulated_gpu import emulated_searches, interpreted_images, queue_on_emulator

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses a GPU")

# The GPUs in docs/installing.md, by compute capability, with the bytes of shared memory that a block may have on each.
V100 = (7, 0)
TURING = (7, 5)
SHARED_BYTES = {(8, 0): 166_912, (8, 6): 101_376, (8, 9): 101_376, (9, 0): 232_448, (10, 0): 232_448, (12, 0): 101_376}
TENSOR_CORE_KINDS = [(8, 6), (9, 0), (10, 0), (12, 0)]  # Triton uses the same instructions on every 8.x
TRITON_GENERATOR = "gensearch.kernels.networks.triton_generator"


@pytest.fixture
def emulated(monkeypatch):
    monkeypatch.setattr(launching, "queue_on_gpu", queue_on_emulator)


@pytest.fixture(scope="module")
def interpreting(tmp_path_factory):
    """Calls a function in a process where Triton interprets its kernels, and which has drawn no bank yet."""

    def call(function, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TRITON_INTERPRET", "1")
            patch.setenv("GENSEARCH_CACHE", str(cache))
            outcome = process.run(function, *arguments)
        assert not outcome.error, outcome.traceback or outcome.output
        return outcome.value

    cache = tmp_path_factory.mktemp("cache")
    with closing(TrialProcess()) as process:
        yield call


@pytest.mark.parametrize("canny", [(40, 120), (100, 180), (0, 0)])
def test_the_outline_kernels_agree_with_opencv(emulated, canny):
    assert_twin_agrees(cuda, torch.cat([generated("mnist", 2), generated("fashion", 3), awkward_images()]), canny)


def test_the_breeding_kernels_agree_with_the_plain_twin(emulated):
    compare_breeding(cuda_breeding, CPU)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "kind"), [("fashion", "plain"), ("fashion", "conditional")])
def test_the_triton_generator_draws_the_cpus_images(interpreting, model, kind):
    generator = load_model(model).generator(kind)
    genes = latents(9, generator.genes) * torch.arange(9)[:, None] / 2
    assert (interpreting(interpreted_images, model, kind, genes) == IntegerGenerator(generator)(genes).numpy()).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "kernels"),
    [
        ({"preset": "paper", "population": 7, "parent_share": 0.4}, {"walk", "crossover", "mutate"}),
        ({"population": 7, "parent_share": 0.3, "warm_start": 24}, {"move", "drift"}),
    ],
    ids=["paper", "default"],
)
def test_a_search_through_the_gpus_kernels_has_the_cpus_generations(interpreting, settings, kernels):
    items = constellations(2, pose=Pose(15, -12, 0.8, 20))
    settings = settings | {"generations": 2}
    solutions, launches = interpreting(emulated_searches, items, settings)
    assert set(launches) >= {"generator", "trace", "measure", *kernels}
    for solution, expected in zip(solutions, Solver("cpu", cores=1).solve_set(items, **settings), strict=True):
        assert_same_solution(solution, expected)
    if "move" in kernels:
        assert any(solution.best.pose != Pose() for solution in solutions)


@pytest.mark.slow
@pytest.mark.parametrize("capability", [TURING, *SHARED_BYTES], ids=str)
def test_the_cuda_kernels_compile(capability):
    binary = launching.compiled(capability).code
    assert binary.startswith(b"\x7fELF")
    assert all(f".text.{kernel}".encode() in binary for kernel in launching.KERNELS)


@pytest.mark.slow
def test_the_cuda_kernels_compile_for_a_v100_with_cuda_12(tmp_path):
    """CUDA 13 has dropped it, so this takes the libraries that torch's CUDA 12 build brings."""
    libraries = ["cuda-bindings==12.*", "nvidia-cuda-nvrtc-cu12==12.6.*"]
    uv("pip", "install", "--python", sys.executable, "--target", tmp_path, "--no-deps", *libraries)
    script = f"""
import ctypes
ctypes.CDLL({str(tmp_path / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")!r})
from cuda.bindings import nvrtc
assert nvrtc.nvrtcVersion()[1] == 12  # which binds it, before this machine's torch loads its own
from gensearch.kernels.outlines.cuda.launching import compiled
print(compiled({V100}).code[1:4].decode())
"""
    assert run(sys.executable, "-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path)}).strip() == "ELF"


@pytest.mark.slow
@pytest.mark.parametrize("capability", TENSOR_CORE_KINDS, ids=str)
def test_the_triton_kernels_compile_for_tensor_cores_fit_and_fuse_no_floats(capability, monkeypatch):
    from tests.solver.compile_triton import compiled_kernels

    generator = load_model("mnist").generator("plain")  # the largest that Triton is given
    assert generator.genes == choosing.MOST_TRITON_GENES and choosing.suits_triton(generator, capability)
    kernels = compiled_kernels(generator, capability, monkeypatch)
    assert len(kernels) == 4
    for kernel in kernels:
        assert kernel.metadata.shared <= SHARED_BYTES[capability]
        assert "mma" in kernel.asm["ptx"]
        assert not re.search(r"\b(fma|mad)\.\S*f32", kernel.asm["ptx"])


@pytest.mark.parametrize(("capability", "width"), [(V100, 32), (TURING, 32), ((9, 0), 24)])
def test_an_older_gpu_or_an_unusual_generator_takes_the_plain_path_silently(capability, width, caplog):
    assert isinstance(choosing.gpu_generator(Generator(20, width).eval(), CPU, capability), TorchGenerator)
    assert not caplog.records


def test_a_machine_where_triton_fails_takes_the_plain_path_and_says_why(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, TRITON_GENERATOR, None)
    assert isinstance(choosing.gpu_generator(load_model("mnist").generator(), CPU, (9, 0)), TorchGenerator)
    assert "slower path, because Triton failed: ModuleNotFoundError" in caplog.text


def test_the_trial_of_a_generator_finds_one_wrong_pixel():
    generator = load_model("mnist").generator()

    def draw(genes):
        images = IntegerGenerator(generator)(genes)
        images[-1, -1, -1] ^= 1
        return images

    with pytest.raises(Disagreement, match="in 1 of"):
        choosing._proven(draw, generator, CPU)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (Input(torch.zeros(4), torch.int32, (4,)), "must be torch.int32"),
        (Input(torch.zeros(3), torch.float32, (4,)), r"got torch.float32 \(3,\)"),
        (Output(torch.zeros(8)[::2], torch.float32, (4,)), "must be contiguous"),
        (Output(torch.zeros(5)[1:], torch.float32, (4,)), "aligned"),
        (Input(torch.zeros(4, device="meta"), torch.float32, (4,)), "one device"),
        (Input(torch.zeros(4), torch.float32, (4,)), "on a GPU"),
    ],
)
def test_a_launch_refuses_a_tensor_that_its_kernel_would_misread(argument, message):
    with pytest.raises(ValueError, match=message):
        launch("trace", 1, sound=Input(torch.zeros(1), torch.float32, (1,)), doubtful=argument)
