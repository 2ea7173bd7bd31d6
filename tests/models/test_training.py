from dataclasses import replace

import numpy as np
import pytest
import torch

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_models.datasets import load_dataset
from gensearch_models.model import load_model
from gensearch_models.quality import frechet_distance, measured_card
from gensearch_models.training.recipes import AUTOENCODER, RECIPES, recipe_for
from gensearch_models.training.run import make_trainer, train_model

TINY = {kind: replace(recipe, steps=4, batch=8) for kind, recipe in RECIPES.items()}
TINY |= {kind: replace(TINY[kind], width=4, discriminator_width=4) for kind in ("conditional", "plain")}


@pytest.fixture
def splits(shapes_folder):
    folder = shapes_folder()
    return load_dataset(folder, "train"), load_dataset(folder, "test")


def interrupt(out, splits, at, **options):
    def report(kind, done, loss):
        if (kind, done) == at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_model(out, *splits, TINY, report=report, checkpoint_seconds=0, **options)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, splits, bfloat16):
    whole = train_model(tmp_path / "whole", *splits, TINY, bfloat16=bfloat16)
    for at in (("classifier", 2), ("conditional", 1), ("conditional", 4), ("plain", 2)):
        interrupt(tmp_path / "parts", splits, at, bfloat16=bfloat16)
    steps = []
    train_model(tmp_path / "parts", *splits, TINY, bfloat16=bfloat16, report=lambda *seen: steps.append(seen[:2]))
    assert steps == [("classifier", 4), ("conditional", 4), ("plain", 2), ("plain", 3), ("plain", 4)]
    assert load_model(tmp_path / "parts") == whole
    assert {path.name for path in (tmp_path / "parts").iterdir()} == {"card.json", *(f"{k}.safetensors" for k in TINY)}


def test_another_run_may_not_resume_and_a_damaged_checkpoint_is_named(tmp_path, splits, caplog):
    interrupt(tmp_path / "out", splits, ("classifier", 1))
    with pytest.raises(InputError, match="differs in seed"):
        train_model(tmp_path / "out", *splits, TINY, seed=1)
    (tmp_path / "out" / "classifier.checkpoint.safetensors").write_bytes(b"cut")
    assert train_model(tmp_path / "out", *splits, TINY) == train_model(tmp_path / "whole", *splits, TINY)
    assert "classifier.checkpoint.safetensors: is damaged" in caplog.text


def test_a_short_run_learns_a_users_classes_and_is_never_overwritten(shapes_folder, tmp_path, capsys):
    command = ["train", "--dataset", str(shapes_folder()), "--out", str(tmp_path / "mine"), "--device", "cpu"]
    assert main([*command, "--steps", "300", "--classifier-steps", "20", "--generators", "conditional"]) == 0
    model = load_model(tmp_path / "mine")
    assert (model.name, model.class_names, model.generator().genes) == ("mine", ("bar", "ring"), 56)
    assert model.card.networks["classifier"].quality == {"test_images": 4, "accuracy": 1, "training_accuracy": 1}
    assert model.card.networks["conditional"].quality["class_agreement"] > 0.8
    assert main(command) == 1
    assert "already holds a finished model" in capsys.readouterr().err
    assert load_model(tmp_path / "mine") == model


def test_one_picture_of_one_class_is_enough(shapes_folder, tmp_path):
    folder = shapes_folder(1, classes=["ring"])
    model = train_model(tmp_path / "out", load_dataset(folder, "train"), load_dataset(folder, "test"), TINY)
    assert load_model(tmp_path / "out").class_names == ("ring",)
    assert model.card.networks["classifier"].quality["accuracy"] is None
    assert model.card.networks["plain"].quality["frechet_distance"] is None


@pytest.mark.parametrize("kind", TINY)
def test_bfloat16_agrees_with_float32(splits, kind):
    trainers = [make_trainer(TINY[kind], splits[0], 0, torch.device("cpu"), fast) for fast in (False, True)]
    plain, fast = ([trainer.step() for _ in range(2)] for trainer in trainers)
    assert fast == pytest.approx(plain, rel=0.05)
    assert fast != plain


def test_small_data_sets_get_shorter_recipes():
    assert recipe_for("plain", 60_000) == recipe_for("plain", 10**6) == RECIPES["plain"]
    assert (recipe_for("conditional", 50).steps, recipe_for("conditional", 50).batch) == (3_000, 32)


def test_frechet_distance_of_a_shift_and_of_a_stretch():
    sample = np.random.default_rng(0).normal(size=(200, 3)) @ [[1, 2, 0], [0, 1, 0], [1, 0, 3]]
    sample -= sample.mean(0)
    assert frechet_distance(sample, sample + np.array([3, 4, 0])) == pytest.approx(25)
    assert frechet_distance(sample, 3 * sample) == pytest.approx(4 * sample.var(0, ddof=1).sum())


def test_the_shipped_cards_figures_hold_on_a_smaller_sample(shared):
    model = load_model("mnist")
    test = load_dataset("mnist", "test", shared / "mnist")
    sample = replace(test, images=test.images[:300], labels=test.labels[:300])
    again = measured_card(model, sample, sample).networks
    for kind, figure in (("classifier", "accuracy"), ("conditional", "class_agreement"), ("plain", "class_shares")):
        assert again[kind].quality[figure] == pytest.approx(model.card.networks[kind].quality[figure], abs=0.06)


def test_training_can_start_from_another_models_generator(tmp_path, splits):
    recipes = {kind: recipe_for(kind, 40, 2) for kind in ("classifier", "conditional")}
    first = train_model(tmp_path / "first", *splits, recipes, seed=1)
    further, fresh = (
        train_model(tmp_path / name, *splits, recipes, start_from=start).generator()[1].weight
        for name, start in (("further", first), ("fresh", None))
    )
    assert (further - first.generator()[1].weight).abs().max() < 0.002 < (further - fresh).abs().max()
    with pytest.raises(InputError, match="another number of classes"):
        train_model(tmp_path / "other", *splits, recipes, start_from=load_model("mnist"))


def test_an_autoencoder_remembers_all_but_the_reserved_images_and_can_keep_another_models_networks(tmp_path, splits):
    training = splits[0]
    first = train_model(tmp_path / "first", *splits, TINY)
    recipes = {"conditional": replace(AUTOENCODER, steps=100, batch=16, width=8, free_genes=6)}
    train_model(tmp_path / "second", *splits, recipes, keep=first)
    model = load_model(tmp_path / "second")
    assert [kind for kind in model.weights if model.weights[kind] != first.weights[kind]] == ["conditional"]
    generator = model.generator()
    learnt = training.rows(~training.is_reserved)
    assert len(generator.examples) == len(learnt) < len(training)
    labels = generator.examples[:, :2].argmax(1).numpy()
    assert labels[:4].tolist() == [0, 1, 0, 1]
    redrawn = (generator(generator.examples)[:, 0].numpy() + 1) * 127.5
    for label in (0, 1):
        real = learnt.images[learnt.labels == label]
        assert abs(redrawn[labels == label] - real).mean() < abs(real.mean(axis=0) - real).mean()
    with pytest.raises(InputError, match="another number of classes"):
        train_model(tmp_path / "third", *splits, recipes, keep=load_model("mnist"))


def test_an_autoencoder_resumes_exactly(tmp_path, splits):
    recipe = replace(AUTOENCODER, steps=4, batch=8, width=4)
    whole, resumed = (make_trainer(recipe, splits[0], 0, torch.device("cpu"), False) for _ in range(2))
    whole.step()
    whole.save(tmp_path / "checkpoint")
    resumed.restore(tmp_path / "checkpoint")
    assert [whole.step() for _ in range(3)] == [resumed.step() for _ in range(3)]
