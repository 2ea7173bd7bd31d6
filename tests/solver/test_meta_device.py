"""A search on the meta device, whose tensors have shapes and no values, shows what it would ask of a GPU."""

import weakref

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gensearch.engine.sizing import bytes_needed
from gensearch.engine.standings import find_standings
from gensearch.kernels.outlines.measurement import blank_measurement, whole_matrices
from gensearch.methods.genetic import Genetic
from gensearch.methods.refinement import Refinement
from gensearch.priors.images import ImageGuide, ImagePrior
from gensearch.priors.networks import NetworkPrior
from gensearch.warm_start import bank
from gensearch.warm_start.sketches import SKETCH_SIZE
from gensearch_models.model import load_model
from gensearch_models.tracer.network import Graph
from gensearch_models.tracer.tracing import shipped_tracer
from tests.solver.cases import constellations, scene_of, space_of

META = torch.device("meta")
NETWORK_BYTES = 150_000_000  # for one chunk of the generator, whatever the cohort


class Watch(TorchDispatchMode):
    """Refuses any operation that mixes devices, which meta tensors often allow, and counts the bytes alive."""

    def __init__(self, allows_uploads=True):
        super().__init__()
        self.allows_uploads = allows_uploads
        self.alive = {}
        self.peak = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        given, made = (
            [each for each in tree_leaves(part) if torch.is_tensor(each)] for part in ((args, kwargs), result)
        )
        devices = {each.device.type for each in given + made * (not self.allows_uploads) if each.ndim or each.is_meta}
        assert devices <= {"meta"} or (devices == {"cpu"} and self.allows_uploads), f"{operation} takes {devices}"
        for storage in (each.untyped_storage() for each in made if each.is_meta):
            if id(storage) not in self.alive:
                self.alive[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.alive.pop, id(storage))
        self.peak = max(self.peak, sum(self.alive.values()))
        return result


class ShapesOnly:
    @staticmethod
    def trace(images, canny):
        return images.new_empty((*images.shape[:2], 160, 5), dtype=torch.int32)

    move = staticmethod(lambda planes, poses: planes + whole_matrices(poses)[:, :, :1, None])
    measure = staticmethod(blank_measurement)


def meta_space(dot_lists, **settings):
    scene = scene_of(dot_lists, META, **settings)
    prior = ImagePrior(NetworkPrior(load_model("mnist"), scene.spec.generator, META), META)
    prior.kernels = ShapesOnly
    scores = np.zeros(10) if prior.class_genes else None
    guides = [ImageGuide(None, scores, np.zeros((2, 4)) if row % 2 else None) for row in range(len(dot_lists))]
    return space_of(prior, scene, guides)


@pytest.mark.parametrize("settings", [{}, {"classes": "3,8"}, {"preset": "paper"}])
def test_a_generation_stays_on_its_device_and_so_can_be_captured(settings):
    """Reading a meta tensor on the host raises. A graph may not copy from the host either, after its first run."""
    space = meta_space([item.dots for item in constellations(3)], **settings | {"warm_start": 0})
    method = Genetic(space)
    refinement = Refinement(space)
    with Watch():
        method.step(0)
        _, leader_places = find_standings(space, living := method.step(1))
        refinement.admit(space, living, leader_places, leader_places[:, 0])
        factors = space.drift_factors(0.2)
    space.drift_factors = lambda rate: factors  # they are uploaded before a graph is replayed, as its input
    with Watch(allows_uploads=False):
        for each in (method, refinement):
            packed, leader_places = find_standings(space, each.step(2))
            assert packed.rows.shape == (3, packed.layout.itemsize) and leader_places.shape == (3, 5)


def test_the_watch_notices_weights_that_were_left_on_the_cpu():
    with pytest.raises(AssertionError, match="takes"), Watch():
        load_model("mnist-gan").generator()(torch.zeros((2, 64), device=META))


def test_the_tracer_stays_on_its_device():
    dots, near, contexts = (torch.zeros(shape, device=META) for shape in ((30, 2), (30, 10), (30, 4)))
    with Watch():
        assert shipped_tracer(META)(Graph.between(dots, near.long(), contexts))[1].is_meta


@pytest.mark.parametrize(
    ("dots", "settings"),
    [(90, {}), (1_000, {"tracer": "off"}), (90, {"population": 5_000}), (400, {"preset": "paper", "pose": "fixed"})],
)
def test_the_warm_start_stays_on_its_device_and_a_search_takes_no_more_memory_than_is_allowed_for(
    monkeypatch, dots, settings
):
    latents = torch.randn(6_000, 64)
    made = bank.Bank(latents, torch.ones((SKETCH_SIZE, 6_000), dtype=torch.uint8).numpy(), 10, META)
    monkeypatch.setattr(ImagePrior, "bank", lambda *_: made)
    dot_lists = [torch.randint(160, (dots, 2), generator=torch.Generator().manual_seed(0)).numpy()] * 12
    dot_lists[:6] = [constellations(1)[0].dots] * 6
    with Watch() as watch:
        space = meta_space(dot_lists, **{"pose": "free", "warm_start": 6_000 * ("preset" not in settings)} | settings)
        method = Genetic(space)
        for generation in range(2):
            method.step(generation)
    allowed = 12 * bytes_needed(space.spec, space.genes, space.scene.width)
    assert allowed / 5 < watch.peak < allowed + NETWORK_BYTES
