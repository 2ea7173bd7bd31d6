"""The kernels of the prior of shapes, and the recogniser's features, against their plain twins."""

import numpy as np
import pytest
import torch

from gensearch import Pose
from gensearch.cues.features import Traces, describe
from gensearch.cues.tracing import trace_dots
from gensearch.kernels import polylines
from gensearch.kernels.outlines.geometry import FAR
from gensearch.kernels.polylines import STEPS, LineTargets, measure_lines, placed
from gensearch.models import find_model
from gensearch.priors.shapes import SHAPE, STRETCH
from gensearch.randomness import Draws
from gensearch_models.recogniser import GRID_FEATURES
from tests.solver.cases import CPU, constellations, random_poses

RANDOM = torch.Generator().manual_seed(0)
DOTS = torch.randint(160 * STEPS, (2, 50, 2), generator=RANDOM, dtype=torch.int32)


@pytest.fixture(scope="module")
def prior():
    return find_model("open").prior(find_model("open").class_names, CPU)


@pytest.fixture(scope="module")
def genes(prior):
    draws = Draws(torch.tensor([1, 2]))
    latents = draws.normal(7, prior.genes)
    prior.fit_random(latents, draws, None)
    return latents


def test_the_cpus_kernel_agrees_with_the_torch_operations_that_a_gpu_runs(prior, genes):
    points = placed(prior.draw(genes)[..., :2], random_poses(2, 7))
    assert torch.equal(polylines._nearest_on_cpu(points, DOTS), polylines.nearest_by_torch(points, DOTS))


def test_a_line_is_measured_from_the_dots_exact_places():
    points = torch.tensor([[[[x * STEPS, 50 * STEPS] for x in range(20, 61, 2)]]], dtype=torch.int32)
    continues = torch.ones((1, 1, 20), dtype=torch.bool)
    continues[..., 10:15] = False  # the pen is up from x = 40 to 50
    dots = (torch.tensor([[[30, 52.5], [30, 53], [31, 50], [100, 100]]]) * STEPS).int()
    is_bare = torch.zeros((1, 162, 162), dtype=torch.bool)
    is_bare[:, :, 51:] = True
    measured = measure_lines(points, continues, LineTargets(dots, is_bare))
    assert measured.distances.tolist() == [[[6, 9, 0, FAR]]] and measured.lengths.tolist() == [[[30, 10]]]


def test_points_are_placed_as_a_pose_says():
    placed_point = placed(torch.tensor([[10 * STEPS, 0]]), torch.tensor(Pose(3, -2, 1.25, 90)))[0] / STEPS
    assert placed_point.tolist() == [79.5 + 3, 79.5 - 2 + 12.5]


def test_a_shape_does_not_depend_on_its_batch_and_is_the_librarys_when_unbent(prior, genes):
    assert torch.equal(prior.draw(genes)[1, 3], prior.draw(genes[1:, 3:4])[0, 0])
    unbent = genes[0, :1].clone()
    unbent[:, STRETCH - 1 :] = 0
    stored = prior._library.points[int(unbent[0, SHAPE])]
    assert (prior.draw(unbent)[0, :, :2] - 4.5 * stored).abs().max() <= 0.5


def test_the_recognisers_features_are_those_of_plain_python_and_follow_the_object():
    traced = trace_dots(constellations(1)[0].dots, None)
    traces = Traces.of([traced, traced._replace(places=0.8 * traced.places + 9, zoom=1.25)])
    features = traces.features()
    assert np.allclose(features, describe.py_func(*traces), atol=1e-4)
    assert np.allclose(*features[:, :GRID_FEATURES], atol=0.01) and not np.allclose(*features, atol=0.1)
