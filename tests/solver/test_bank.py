from collections import OrderedDict

import numpy as np
import pytest
import torch

from gensearch.fitness.likelihood import nearness
from gensearch.kernels.outlines.geometry import pack
from gensearch.warm_start import bank, bank_store
from gensearch.warm_start.sketches import sketch, sketch_weights, weighted_sums
from gensearch_core.outline import outline_of, squared_distances
from gensearch_core.spec import SearchSpec
from gensearch_models.model import load_model
from tests.solver.cases import constellations, generated, outlined, scene_of, space_of


def test_a_sketch_agrees_with_plain_numpy():
    outlines = np.array([outline_of(image) for image in generated("fashion", 5).numpy()])
    centres = np.argwhere(np.ones((40, 40)))[:, ::-1] * 4 + 2
    for outline, sketched in zip(outlines, sketch(pack(outlines)), strict=True):
        assert np.array_equal(sketched[:1600], nearness(squared_distances(outline, centres, 7)))
        assert np.array_equal(sketched[1600:], outline.reshape(20, 8, 20, 8).sum(axis=(1, 3)).ravel())


def test_the_cpus_sums_equal_the_float_product_that_a_gpu_takes():
    sketches = sketch(pack(np.array([outline_of(image) for image in generated("fashion", 40, 1).numpy()]))).T.copy()
    weights = sketch_weights(scene_of([item.dots for item in constellations(3, "fashion")]))
    sums = weighted_sums(weights.numpy(), sketches, sketches.any(1), 40)
    assert np.array_equal(sums, weights @ torch.from_numpy(sketches).float())
    assert sums.argmax(axis=1).tolist() == [0, 1, 2]  # the constellations were made from these images


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """What a new process would pick from a small bank, with a cache folder of its own."""
    monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path))

    def choose(**settings):
        monkeypatch.setattr(bank_store, "_banks", OrderedDict())
        scene = scene_of([constellations(1)[0].dots], warm_start=1500, pose="fixed", **settings)
        return space_of(outlined(), scene).first_latents(40)

    return choose


def test_the_bank_is_cached_by_its_weights_and_a_damaged_cache_is_rebuilt(chosen, tmp_path, monkeypatch):
    first = chosen()
    (path,) = tmp_path.glob("*.npy")
    assert load_model("mnist").card.networks["conditional"].sha256[:24] in path.name
    whole = path.read_bytes()
    chosen(canny_low=41)
    (other,) = set(tmp_path.glob("*.npy")) - {path}
    places = [5, 60, *np.random.default_rng(0).integers(len(whole), size=3), len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in (b"", whole[:5000], whole[:128].ljust(len(whole), b"\0"), other.read_bytes(), *flipped):
        path.write_bytes(damaged)
        assert torch.equal(chosen(), first) and path.read_bytes() == whole
    monkeypatch.setattr(bank_store, "sketch", None)
    assert torch.equal(chosen(), first)


def test_the_oldest_banks_make_room_for_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(bank_store, "CACHE_BYTES", 500_000)  # two of these banks
    (tmp_path / "mine.npy").write_bytes(bytes(600_000))
    for low in (41, 42, 43):
        outlined().bank(SearchSpec(canny_low=low, warm_start=100))
    assert sorted(path.stem.split("-")[-3] for path in tmp_path.glob("bank*.npy")) == ["42", "43"]
    assert (tmp_path / "mine.npy").exists()


def test_a_bank_that_was_warmed_up_stays_in_memory_and_others_make_room(monkeypatch):
    monkeypatch.setattr(bank_store, "_banks", OrderedDict())
    banks = [outlined().bank(SearchSpec(warm_start=size)) for size in (10, 11)]
    banks[0].is_pinned = True
    for size in range(12, 12 + bank_store.BANKS_IN_MEMORY):
        outlined().bank(SearchSpec(warm_start=size))
    assert [each in bank_store._banks.values() for each in banks] == [True, False]


def test_a_cache_that_cannot_be_written_costs_only_time(chosen, tmp_path, monkeypatch):
    first = chosen()
    (tmp_path / "file").touch()
    monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path / "file" / "below"))
    assert torch.equal(chosen(), first)


def test_with_islands_no_class_takes_every_place(chosen):
    assert chosen(islands=10)[0, :, :10].argmax(1).bincount().max() == 8


def test_the_bank_begins_with_the_priors_examples_and_then_varies_them():
    examples = outlined().source.examples[:30]
    latents = bank.bank_latents(90, 64, 10, examples)
    assert torch.equal(latents[:30], examples) and torch.equal(latents[60:, :10], examples[:, :10])
    assert (latents[60:] - examples)[:, 10:].std() == pytest.approx(bank.VARIATION, rel=0.1)
