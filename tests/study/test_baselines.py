"""The networks are the published ones, they really learn, and their training resumes."""

import json
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest
import torch

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_core.outline import covered_dots
from gensearch_core.sets import write_set
from gensearch_study import load_study
from gensearch_study.baselines import NetworkStore, Pix2pix, ResNet, ZeroShot
from gensearch_study.baselines.networks import ResNet18, UNet
from gensearch_study.baselines.trained import grad_cam, ridge
from gensearch_study.baselines.training import RECIPES, Recipe
from gensearch_study.experiments.manipulations import experiment_named, ordinary
from gensearch_study.experiments.running import prepared
from gensearch_study.stimuli import read_stimuli
from tests.study.digits import DIGITS
from tests.study.examples import CLASSES, STIMULI


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setitem(RECIPES["resnet"], "small", Recipe(8, 40, 60, 16, 0.01))
    monkeypatch.setitem(RECIPES["pix2pix"], "small", Recipe(16, 32, 80, 8, 0.01, l1=False))


def test_at_full_size_the_networks_are_the_published_ones():
    with torch.device("meta"):
        resnet = ResNet18(1000, RECIPES["resnet"]["full"].width)
        unet = UNet(256, RECIPES["pix2pix"]["full"].width)
    colour = 2 * 64 * 7 * 7  # the two channels that a grey picture lacks
    assert sum(weights.numel() for weights in resnet.parameters()) + colour == 11_689_512
    assert round(sum(weights.numel() for weights in unet.parameters()) / 1e5) == 544


def test_the_networks_learn(tmp_path):
    two = replace(DIGITS, images=DIGITS.images[DIGITS.labels < 2], labels=DIGITS.labels[DIGITS.labels < 2])
    store = NetworkStore(two, folder=tmp_path / "networks", device="cpu")
    with prepared(experiment_named("spacing", ["11"]), two, tmp_path / "out", count=8) as study:
        scores = study.run([ResNet(store, ordinary()), Pix2pix(store, ordinary())]).scores
    resnet, _, drawn = scores.value
    assert resnet == 1
    (stimuli,) = study.sets.values()
    covering_all = np.mean([len(item.true_dots) / len(item.dots) for item in stimuli.constellations.values()])
    assert drawn > 1.2 * covering_all


@pytest.mark.parametrize("kind", ["resnet", "pix2pix"])
def test_interrupted_training_ends_with_the_same_weights(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("gensearch_study.baselines.network_store.CHECKPOINT_SECONDS", 0)
    steps = []

    @contextmanager
    def progress(*_):
        def update(done):
            steps.append(done)
            if steps == [0, 1, 2]:
                raise KeyboardInterrupt

        yield SimpleNamespace(update=update)

    interrupted = NetworkStore(DIGITS, steps=4, folder=tmp_path / "a", device="cpu", progress=progress)
    with pytest.raises(KeyboardInterrupt):
        interrupted.trained(kind, ordinary())
    resumed, whole = (
        store.trained(kind, ordinary())
        for store in (interrupted, NetworkStore(DIGITS, steps=4, folder=tmp_path / "b", device="cpu"))
    )
    assert steps == [0, 1, 2, 2, 3, 4]
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())
    assert interrupted.trained(kind, ordinary(13)).identity != resumed.identity


def test_grad_cam_at_the_last_stage_is_the_class_activation_map():
    torch.manual_seed(0)
    network = ResNet18(10, 8).eval()
    pictures = torch.rand(2, 1, 160, 160)
    with torch.no_grad():
        weights = network.head[-1].weight[network(pictures).argmax(1)]
        plain = torch.einsum("nc,nchw->nhw", weights, network.stages(network.stem(pictures))).relu()
    assert plain.max() > 0
    assert grad_cam(network, pictures) == pytest.approx((plain / plain.amax((1, 2), keepdim=True)).numpy(), abs=1e-4)


def test_a_broad_stroke_is_thinned_to_its_middle():
    line = ridge(cv2.GaussianBlur(cv2.circle(np.zeros((160, 160), np.float32), (80, 80), 50, 1, 7), (0, 0), 2))
    assert np.abs(np.hypot(*(np.argwhere(line) - 80).T) - 50).max() < 1.5
    assert line.sum() > 4 * 50 * 2**0.5 * 0.9


def test_the_command_gives_the_level_matrix(digits, tmp_path, capsys):
    flags = ["--dataset", digits, "--networks", tmp_path / "networks", "--steps", 1, "--count", 2, "--values", 9, 17]
    assert main(["study", "baseline", "resnet", "--json", "--out", str(tmp_path / "out"), *map(str, flags)]) == 0
    cells = [(row["observer"], row["quantity"]) for row in map(json.loads, capsys.readouterr().out.splitlines())]
    assert cells == [(f"ResNet-18 (spacing {trained})", tested) for trained in (9, 17) for tested in (9, 17)]
    assert "Grad-CAM" in (tmp_path / "out" / "report_files" / "stimuli.svg").read_text()
    assert "Trained on" in (tmp_path / "out" / "report_files" / "matrix.svg").read_text()


def test_a_network_is_trained_once_and_its_row_names_another_experiment(digits, tmp_path):
    flags = ["--dataset", digits, "--networks", tmp_path / "networks", "--steps", 1, "--count", 1, "--values", 11]
    flags += ["--out", tmp_path / "out", "--observers", "ResNet", "resnet@11", "resnet@each"]
    assert main(["study", "experiment", "rotation", *map(str, flags)]) == 0
    assert len(list((tmp_path / "networks").iterdir())) == 2
    assert "spacing 11" in (tmp_path / "out" / "report_files" / "matrix.svg").read_text()


def test_stimuli_of_other_classes_are_refused_before_training(digits, tmp_path, capsys):
    write_set(STIMULI, tmp_path / "set.npz", {"class_names": list("abcdefghij")})
    flags = ["--dataset", digits, "--networks", tmp_path / "networks", "--stimuli", tmp_path / "set.npz"]
    assert main(["study", "baseline", "resnet", "--out", str(tmp_path / "out"), *map(str, flags)]) == 1
    assert "other classes" in capsys.readouterr().err
    assert not (tmp_path / "networks").exists()


def test_pix2pix_drawings_reach_the_comparison(digits, stimuli, tmp_path, monkeypatch):
    line = np.zeros((160, 160), bool)
    line[37, 10:70] = True
    monkeypatch.setattr("gensearch_study.baselines.trained.ridge", lambda _: line)  # one step learns no line
    flags = ["--dataset", digits, "--networks", tmp_path / "networks", "--steps", 1, "--stimuli", stimuli]
    assert main(["study", "baseline", "pix2pix", "--out", str(tmp_path / "out"), *map(str, flags)]) == 0
    (tmp_path / "people.csv").write_text("participant,stimulus,answer\na,set_1,2\n")
    study = load_study(tmp_path / "people.csv", against=tmp_path / "out" / "trials.csv", stimuli=stimuli)
    assert study.model_name == "pix2pix (spacing 11)"
    assert (
        study.model.covered[0].tolist() == covered_dots(line, study.stimuli.constellations["set_1"].dots).tolist() != []
    )


@pytest.fixture(scope="module")
def tiny_clip(tmp_path_factory):
    """CLIP's own architecture, tokenizer and processor, with a few random weights."""
    import transformers as hub

    folder = tmp_path_factory.mktemp("clip")
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = hub.CLIPTokenizer({token: place for place, token in enumerate(tokens)}, [], model_max_length=32)
    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {**size, "vocab_size": len(tokens), "bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    torch.manual_seed(0)
    hub.CLIPModel(hub.CLIPConfig(text_config=text, vision_config={**size, "patch_size": 32})).save_pretrained(folder)
    hub.CLIPProcessor(hub.CLIPImageProcessorPil(), tokenizer).save_pretrained(folder)
    return folder


def test_zero_shot_agrees_with_the_library_s_own_forward_pass(tiny_clip, digits, stimuli, tmp_path):
    from transformers import AutoModel, AutoProcessor

    flags = ["--dataset", digits, "--checkpoint", tiny_clip, "--prompt", "dots of {}", "--stimuli", stimuli]
    assert main(["study", "baseline", "clip", "--out", str(tmp_path), *map(str, flags)]) == 0
    shown = read_stimuli(stimuli)
    pictures = [np.dstack([shown.picture(name)] * 3) for name in shown.constellations]
    sentences = [f"dots of the digit {name}" for name in CLASSES]
    inputs = AutoProcessor.from_pretrained(tiny_clip)(
        text=sentences, images=pictures, padding=True, return_tensors="pt"
    )
    expected = AutoModel.from_pretrained(tiny_clip)(**inputs).logits_per_image.softmax(1).detach()
    table = pd.read_csv(tmp_path / "trials.csv")
    assert table.answer.tolist() == expected.argmax(1).tolist()
    assert table.confidence.tolist() == pytest.approx(expected.amax(1).tolist(), abs=1e-4)
    with pytest.raises(InputError, match="checkpoint: cannot load"):
        ZeroShot(CLASSES, str(tmp_path))
