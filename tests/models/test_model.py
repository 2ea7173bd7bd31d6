import json
import pickle
import shutil

import pytest
import torch

from gensearch_core.errors import InputError
from gensearch_core.solution import SHIPPED_MODELS
from gensearch_models.model import load_model
from gensearch_models.shipped_files import SHIPPED_FOLDER


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "mnist", tmp_path / "model")


def edit_card(folder, change):
    card = json.loads((folder / "card.json").read_text())
    card = {key: value for key, value in card.items() if "checksum" not in key}  # as release 0.1.0 wrote it
    change(card)
    (folder / "card.json").write_text(json.dumps(card))


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_shipped_generator_draws_the_class_that_its_genes_ask_for(name):
    model = load_model(name)
    latents = torch.randn(100, 64, generator=torch.Generator().manual_seed(1))
    images = model.generator("conditional")(latents)
    assert (images.shape, images.dtype) == ((100, 1, 28, 28), torch.float32)
    assert (model.classifier(images).argmax(1) == latents[:, :10].argmax(1)).float().mean() > 0.75
    assert (model.generator("plain").genes, model.generator("plain").classes) == (256, 0)


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_shipped_card_has_credit_recipe_and_quality(name):
    card = load_model(name).card
    assert card.data["credit"] and card.data["licence"]
    assert all(network.recipe and network.quality for network in card.networks.values())


def test_a_pickled_model_needs_no_folder_and_equals_by_its_weights(folder):
    pickled = pickle.dumps(load_model(folder))
    shutil.rmtree(folder)
    model = pickle.loads(pickled)
    assert {model, load_model("mnist")} == {model}
    assert model != load_model("fashion")
    latents = torch.ones(1, 64)
    assert torch.equal(model.generator()(latents), load_model("mnist").generator()(latents))


def test_networks_are_the_callers_own_and_leave_the_random_state_alone():
    model = load_model("mnist")
    state = torch.get_rng_state()
    model.generator()[1].weight.zero_()
    assert model.generator()[1].weight.any()
    assert not model.generator().training
    assert torch.equal(state, torch.get_rng_state())
    assert load_model("mnist") is model


def test_a_missing_generator_is_named(folder):
    edit_card(folder, lambda card: card["networks"].pop("plain"))
    with pytest.raises(InputError, match="no plain generator, only conditional"):
        load_model(folder).generator("plain")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "must be mnist, fashion, .* or a model's folder"),
        (lambda folder: (folder / "card.json").unlink(), "has no card.json"),
        (lambda folder: (folder / "card.json").write_bytes(b"\xff{"), "is damaged"),
        (lambda folder: (folder / "card.json").write_text('{"architectures": []}'), "not a gensearch-model file"),
        (lambda folder: (folder / "plain.safetensors").unlink(), "plain.safetensors: is missing"),
        (lambda folder: (folder / "plain.safetensors").write_bytes(b"cut"), "plain.safetensors: is damaged"),
        (lambda folder: edit_card(folder, lambda card: card.update(version=3)), "needs a newer GenSearch"),
        (lambda folder: edit_card(folder, lambda card: card.update(networks=[3])), "is damaged"),
        (lambda folder: edit_card(folder, lambda card: card["networks"].pop("classifier")), "must list a classifier"),
        (lambda folder: edit_card(folder, lambda c: c.update(class_names=["a"], calibrations=[])), "names 1 classes"),
        (lambda folder: edit_card(folder, lambda c: c["networks"]["plain"]["shape"].update(width=10**6)), "do not fit"),
    ],
)
def test_a_damaged_or_foreign_folder_gets_one_line(folder, damage, cause):
    load_model(folder)
    damage(folder)
    with pytest.raises(InputError, match=cause) as caught:
        load_model(folder)
    assert "\n" not in str(caught.value)
