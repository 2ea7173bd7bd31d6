import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gensearch.kernels.outlines import cpu, opencv
from gensearch.kernels.outlines.geometry import FAR, pack, unpack
from gensearch.priors.images import outline_targets
from gensearch_core.outline import outline_of
from tests.solver.cases import assert_twin_agrees, awkward_images, generated, scene_of


@pytest.mark.parametrize("model", ["mnist", "fashion"])
@pytest.mark.parametrize("canny", [(40, 120), (100, 180)])
def test_the_cpu_twin_agrees_on_generated_images(model, canny):
    assert assert_twin_agrees(cpu, generated(model, 150), canny).lengths[..., 0].float().mean() > 100


@pytest.mark.parametrize("canny", [(40, 120), (0, 0), (0, 2040), (120, 120)])
def test_the_cpu_twin_agrees_on_awkward_images(canny):
    assert_twin_agrees(cpu, awkward_images(), canny)


@given(st.integers(0, 2**32), st.integers(2, 256), st.integers(0, 200), st.integers(0, 200))
def test_the_cpu_twin_agrees_on_noise_at_any_thresholds(seed, greys, low, gap):
    images = np.random.default_rng(seed).integers(0, greys, (2, 28, 28), np.uint8)
    assert_twin_agrees(cpu, torch.from_numpy(images), (low, low + gap))


@given(st.integers(0, 2**32), st.floats(0.01, 0.9))
def test_contours_are_walked_as_opencv_walks_them_on_any_bits(seed, density):
    random = np.random.default_rng(seed)
    planes = torch.from_numpy(pack(random.random((1, 1, 160, 160)) < density))
    targets = outline_targets(scene_of([random.integers(0, 160, (300, 2))]), with_walk=True)
    for got, wanted in zip(cpu.measure(planes, targets), opencv.measure(planes, targets), strict=True):
        assert torch.equal(got, wanted)


@given(st.integers(0, 2**32), st.floats(0.01, 0.5), st.floats(0.5, 1.5), st.floats(-180, 180))
def test_any_bits_are_moved_as_the_plain_twin_moves_them(seed, density, scale, turn):
    random = np.random.default_rng(seed)
    planes = torch.from_numpy(pack(random.random((1, 1, 160, 160)) < density))
    poses = torch.tensor([[[*random.uniform(-40, 40, 2), scale, turn]]], dtype=torch.float32)
    assert torch.equal(cpu.move(planes, poses), opencv.move(planes, poses))


def test_the_cpu_twin_agrees_on_real_digits(shared):
    from gensearch_models.datasets import load_dataset

    images = load_dataset("mnist", "test", shared / "mnist").images[:2000]
    traced = unpack(cpu.trace(torch.tensor(images)[None], (40, 120))[0].numpy())
    assert np.array_equal(traced, [outline_of(image) for image in images])


@pytest.mark.parametrize("twin", [opencv, cpu])
def test_known_distances(twin):
    line = np.zeros((1, 1, 160, 160), bool)
    line[..., 50, 20:41] = True
    targets = outline_targets(scene_of([[[30, 50], [44, 53], [30, 57], [30, 58]]], level=11), with_walk=False)
    measured = twin.measure(torch.from_numpy(pack(line)), targets)
    assert measured.distances.flatten().tolist() == [0, 25, 49, FAR]
    assert measured.lengths.flatten().tolist() == [21, 3]  # x = 20, 21 and 22 are 8 pixels or more from every dot
