"""Images and dots for the solver's tests, from the real weights."""

from functools import cache

import numpy as np
import torch

from gensearch import Pose, make_constellation
from gensearch.dots.scene import Scene
from gensearch.dots.search import Search, find_cues
from gensearch.fitness import find_fitness
from gensearch.methods.space import SearchSpace
from gensearch.pose.genes import MovingPose
from gensearch.priors.images import ImageGuide, ImagePrior, outline_targets
from gensearch.priors.networks import NetworkPrior
from gensearch_core.pose import USUAL_POSE
from gensearch_core.solution import Generation
from gensearch_core.spec import resolve_spec
from gensearch_models.model import load_model

CPU = torch.device("cpu")


@cache
def outlined(model="mnist", kind="conditional", device=CPU):
    return ImagePrior(NetworkPrior(load_model(model), kind, device), device, is_stored=True)


def space_of(prior, scene, guides=None):
    keys = torch.full([len(scene.layouts)], 7, device=scene.device)
    dot_places = torch.arange(scene.width, device=scene.device).repeat(len(keys), 1)
    guides = guides or [ImageGuide(None, None, None)] * len(keys)
    return SearchSpace(prior, find_fitness(scene.spec.fitness), scene, guides, keys, dot_places)


def latents(count, genes=64, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal((count, genes), np.float32))


def generated(model, count, seed=0):
    """By the GAN, whose images look real and are not among those that today's generators remember."""
    return outlined(f"{model}-gan").draw(latents(count, seed=seed)[None])[0]


def awkward_images():
    """Noise, flat images, and edges that run into every border."""
    random = np.random.default_rng(0)
    stripes = np.zeros((28, 28))
    corners = np.zeros((28, 28))
    stripes[::2] = 255
    corners[::27, ::27] = 255
    noises = [
        random.integers(0, 256, (28, 28)),
        random.integers(0, 2, (28, 28)) * 255,
        random.integers(0, 110, (28, 28)),
    ]
    flat = [np.zeros((28, 28)), np.full((28, 28), 255)]
    return torch.from_numpy(np.uint8([*noises, *flat, stripes, stripes.T, corners, 255 - corners]))


def constellations(count, model="mnist", level=11, noise=0.002, seed=1, pose=USUAL_POSE):
    labels = latents(count, seed=seed)[:, :10].argmax(1).tolist()
    return [
        make_constellation(image, level, noise, row, f"case_{row}", labels[row], pose)
        for row, image in enumerate(generated(model, count, seed).numpy())
    ]


def scene_of(dot_lists, device=CPU, preset="default", **settings):
    spec = resolve_spec(preset, **settings)
    searches = [Search(None, np.int32(dots), 0) for dots in dot_lists]
    find_cues(searches, spec, CPU)
    return Scene([search.cues.layout for search in searches], spec, device, max(map(len, dot_lists)))


def random_poses(*shape, seed=0):
    """Out to the limits, with the usual pose last."""
    poses = MovingPose().poses(2 * latents(np.prod(shape), 4, seed)).view(*shape, 4)
    poses[-1, -1] = torch.tensor(Pose())
    return poses


def assert_twin_agrees(twin, images, canny=(40, 120), device=CPU):
    """The contract of the twins: equal outlines, poses, distances, lengths and walks, for two searches at once."""
    from gensearch.kernels.outlines import opencv

    edges = [[0, 0], [159, 159], [0, 159], [159, 0], [31, 80], [32, 80], [7, 3], [153, 70]]
    dot_lists = [[*constellations(1, noise=0.004)[0].dots.tolist(), *edges], edges]
    images = torch.stack([images, images.flip(0)]) if len(images) > 2 else images[:, None]
    planes = twin.trace(images.to(device), canny)
    assert torch.equal(planes.cpu(), opencv.trace(images, canny))
    poses = random_poses(*planes.shape[:2])
    assert torch.equal(twin.move(planes, poses.to(device)).cpu(), opencv.move(planes.cpu(), poses))
    measured = twin.measure(planes, outline_targets(scene_of(dot_lists, device), with_walk=True))
    expected = opencv.measure(planes.cpu(), outline_targets(scene_of(dot_lists), with_walk=True))
    for name, got, wanted in zip(expected._fields, measured, expected, strict=True):
        assert torch.equal(got.cpu(), wanted), name
    return expected


def assert_same_solution(one, other):
    assert (one.label, one.confidence, one.evidence) == (other.label, other.confidence, other.evidence)
    for first, second in zip(one.history, other.history, strict=True):
        for field in ("latents", "images", "coverage", "fitnesses", "labels", "class_shares", "evaluations", "poses"):
            np.testing.assert_array_equal(getattr(first, field), getattr(second, field), err_msg=field)


def drained(engine):
    events = []
    while len(engine):
        events += engine.step()
    return events


def summary(events):
    """Search by search, all that is the same from one run to the next."""
    return [
        (key, event.latents.tobytes() if isinstance(event, Generation) else event.confidence)
        for key, event in sorted(events, key=lambda pair: pair[0])
    ]
