from types import SimpleNamespace

import pytest
import torch

from gensearch import InputError, Solver, devices
from gensearch.kernels.outlines import choosing, opencv
from gensearch.kernels.outlines.agreement import Disagreement

ABSENT = "cuda:99"  # its trial really fails, on any machine


@pytest.fixture
def show_gpus(monkeypatch):
    monkeypatch.setattr(devices, "_faults", {})
    devices._survey.cache_clear()
    yield lambda *names: monkeypatch.setattr(devices, "visible_gpus", lambda: list(names))
    devices._survey.cache_clear()


def test_auto_leaves_a_gpu_that_fails_and_says_why(show_gpus):
    show_gpus(ABSENT)
    assert Solver(cores=1).device.startswith(f"CPU, 1 core (the GPU is idle: {ABSENT} failed its trial: ")
    for name in "cuda", ABSENT:
        with pytest.raises(InputError, match=f"^device: {name} was asked for, but {ABSENT} failed .*gensearch doctor$"):
            Solver(name)


def test_auto_takes_the_first_gpu_that_works_and_tries_no_other(show_gpus, monkeypatch):
    tried = []
    monkeypatch.setattr(devices, "try_gpu", lambda device: tried.append(device.index) or 1 / device.index)
    show_gpus("cuda:0", "cuda:1", "cuda:2")
    assert devices.choose_device("cpu").type == "cpu" and not tried
    assert devices.choose_device("auto") == devices.choose_device("cuda") == torch.device("cuda:1")
    assert tried == [0, 1]


@pytest.mark.slow
def test_a_server_counts_no_gpu_that_fails_and_tries_none_in_its_own_process(show_gpus):
    show_gpus(ABSENT)
    assert devices.gpu_count() == 0 and not devices._faults
    assert devices.why_gpus_are_unused().startswith(f"{ABSENT} failed its trial: ")


def twin_with_a_wrong_bit(kernel):
    def spoilt(array, name):
        if name == kernel:
            array.view(-1)[-1] ^= 1
        return array

    def measure(planes, targets):
        result = opencv.measure(planes, targets)
        spoilt(result.distances, "measure")
        return result if result.visits is None else result._replace(visits=spoilt(result.visits, "walk"))

    return SimpleNamespace(
        trace=lambda *given: spoilt(opencv.trace(*given), "trace"),
        move=lambda *given: spoilt(opencv.move(*given), "move"),
        measure=measure,
    )


@pytest.mark.parametrize("kernel", ["trace", "move", "measure", "walk"])
def test_the_check_at_start_finds_one_wrong_bit_in_any_kernel(kernel, monkeypatch):
    monkeypatch.setattr(choosing, "twin_for", lambda device: twin_with_a_wrong_bit(kernel))
    with pytest.raises(Disagreement, match=f"the {kernel} kernel differs from OpenCV in 1 of"):
        choosing.kernels_for.__wrapped__(torch.device("cpu"))
