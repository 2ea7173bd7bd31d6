"""Every kind of file that a model, a set or a study reads back gives the same answer after damage, or a clear error."""

import hashlib
import json
import logging
import os
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import safetensors.torch
import torch
from huggingface_hub import constants, file_download

from gensearch import Solver
from gensearch.cues import naming
from gensearch_core.errors import DamagedFileError, InputError
from gensearch_core.reading.sources import read_all
from gensearch_core.sets import MANIFEST, write_set
from gensearch_core.solution import Failure
from gensearch_models import hub_files, shipped_files
from gensearch_models.checking import check_model
from gensearch_models.drawings.collection import read_collection, write_collection
from gensearch_models.model import load_model, read_model
from gensearch_models.shipped_files import SHIPPED_FOLDER
from gensearch_models.tracer import tracing
from gensearch_models.training.drawings import train_collection
from gensearch_models.training.recipes import RECIPES, Recipe
from gensearch_models.training.run import make_trainer, train_network
from gensearch_study.baselines import training as baselines
from gensearch_study.baselines.network_store import NetworkStore
from gensearch_study.experiments.manipulations import experiment_named
from gensearch_study.experiments.running import prepared
from gensearch_study.observers import Function
from gensearch_study.stimuli import fingerprint
from gensearch_study.task.records import Record, SavedTrial, read_record, record_path, write_record
from tests.damaging import outcomes
from tests.study.digits import DIGITS, count_of_dots
from tests.study.examples import CLASSES, STIMULI

CPU = torch.device("cpu")


def weights_of(network):
    return safetensors.torch.save({key: value.contiguous() for key, value in network.state_dict().items()})


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "mnist", tmp_path / "model")


@pytest.mark.parametrize(("name", "count"), [("card.json", 40), ("classifier.safetensors", 2)])
def test_a_model(model, name, count):
    def read():
        findings = check_model(model)
        if findings:
            assert [finding.message.startswith(f"{finding.path}: ") for finding in findings] == [True] * len(findings)
            raise InputError(findings[0].message)
        loaded = load_model(model)
        return loaded.card, loaded.weights_hash

    siblings = [model / "plain.safetensors", SHIPPED_FOLDER / "fashion" / "card.json"]
    assert outcomes(model / name, read, siblings, count).count("same") < count


def test_edited_names_load_once_their_checksum_is_deleted_and_the_rest_stays_guarded(model):
    card = model / "card.json"
    card.write_text(card.read_text().replace('"7"', '"seven"'))
    with pytest.raises(DamagedFileError, match='if you edited them, delete its "names_checksum" line'):
        read_model(model)
    card.write_text("".join(line for line in card.read_text().splitlines(True) if "names_checksum" not in line))
    assert read_model(model).class_names[7] == "seven" and read_model(model) == load_model("mnist")
    card.write_text(card.read_text().replace('"constellations": ', '"constellations": 3'))
    with pytest.raises(DamagedFileError, match="more than its names"):
        read_model(model)


def test_every_damaged_file_of_a_model_is_found(model):
    (model / "plain.safetensors").unlink()
    (model / "classifier.safetensors").write_bytes(b"cut")
    assert {finding.path.name for finding in check_model(model)} == {"plain.safetensors", "classifier.safetensors"}


@pytest.mark.parametrize("name", ["drawings.json", "drawings.safetensors"])
def test_a_collection_of_drawings(tmp_path, name):
    drawings = [("bar", [np.array([[0.0, 0], [9, 9]])]), ("hook", [np.array([[0.0, 0], [9, 0], [9, 9]])])]
    recipe = Recipe(steps=1, least_steps=1, batch=2, rate=0.01)
    write_collection(train_collection("mine", drawings, recipe, 0, lambda _: None), tmp_path)

    def read():
        loaded = read_collection(tmp_path)
        return loaded.name, loaded.class_names, loaded.weights

    assert check_model(tmp_path) == []
    assert outcomes(tmp_path / name, read, list(tmp_path.glob("drawings.*")), 8).count("same") < 8
    (tmp_path / name).unlink()
    assert [finding.path.name for finding in check_model(tmp_path)] == [name]


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """A copy of the files that ship without a card, which the product now reads."""
    shutil.copytree(SHIPPED_FOLDER / "open", tmp_path / "open")
    monkeypatch.setattr(shipped_files, "SHIPPED_FOLDER", tmp_path)
    monkeypatch.setattr(tracing, "WEIGHTS", tmp_path / "tracer.safetensors")
    for name in ("tracer.safetensors", "recogniser.safetensors"):
        shutil.copy(SHIPPED_FOLDER / name, tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", shipped_files.SHA256)
def test_a_shipped_file(shipped, name):
    def read():
        return shipped_files.read_shipped(shipped / name)

    siblings = [shipped / other for other in shipped_files.SHA256 if other != name]
    assert all(seen.endswith("install GenSearch again") for seen in outcomes(shipped / name, read, siblings, 2))


def test_a_damaged_tracer_ends_a_set_and_blames_no_stimulus(shipped):
    (shipped / "tracer.safetensors").write_bytes(b"")
    tracing.shipped_tracer.cache_clear()
    with pytest.raises(DamagedFileError) as caught:
        list(Solver("cpu").solve_set(STIMULI, "mnist", warm_start=0, population=8, generations=0))
    assert str(caught.value) == f"{shipped / 'tracer.safetensors'}: is damaged; install GenSearch again"


def test_the_embeddings_of_a_users_names(tmp_path, monkeypatch):
    """A stand-in embeds them, since only the cache is under test."""
    embedded = []

    def embed(names, device):
        embedded.append(names)
        return torch.randn(1, 768, generator=torch.Generator().manual_seed(len(names[0]))).half()

    monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(naming, "embed_names", embed)
    naming._embedded_once(["hut"], CPU)
    (path,) = tmp_path.iterdir()
    naming._embedded_once(["cottage"], CPU)
    seen = outcomes(path, lambda: naming._embedded_once(["hut"], CPU).tolist(), set(tmp_path.iterdir()) - {path})
    assert set(seen) == {"same"} and len(seen) / 2 < len(embedded) <= 2 + len(seen)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback server that stands in for Hugging Face, with one small model. The hub's real client talks to it."""
    files = {"config.json": b'{"width": 12345678}', "model.safetensors": bytes(range(256)) * 40}
    git_blob = b"blob 19\0" + files["config.json"]
    tags = [hashlib.sha1(git_blob).hexdigest(), hashlib.sha256(files["model.safetensors"]).hexdigest()]

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.rpartition("/")[2]
            revision = self.path.split("/")[-2]
            self.send_response(200 if name in files else 404)
            self.send_header("X-Repo-Commit", "c" * 40 if revision == "main" else revision)
            self.send_header("ETag", tags[name != "config.json"])
            self.send_header("Content-Length", str(len(files.get(name, b""))))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path.rpartition("/")[2], b""))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        settings |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GENSEARCH_CACHE", str(tmp_path / "cache"))
        yield files
        server.shutdown()


@pytest.mark.parametrize("links", [True, False])
def test_a_file_from_the_hub(hub, tmp_path, monkeypatch, links):
    def read(may_download=True):
        folder = hub_files.verified_snapshot("our/tiny", hub, may_download)
        return {name: (folder / name).read_bytes() for name in hub}

    if not links:
        monkeypatch.setattr(file_download, "are_symlinks_supported", lambda *_: False)
    folder = hub_files.verified_snapshot("our/tiny", hub, True)
    (record,) = (tmp_path / "cache").iterdir()
    paths = [folder / name for name in hub]
    for path in (*(each.resolve() for each in paths), record, folder.parents[1] / "refs" / "main"):
        assert set(outcomes(path, read, paths, 1)) == {"same"} and read() == hub
    with monkeypatch.context() as patch:
        patch.setattr(hub_files, "_hash_of", None)  # the record spares it
        assert read(may_download=False) == hub
    if links:
        record.unlink()
    paths[1].write_bytes(hub["model.safetensors"][::-1])
    with pytest.raises(DamagedFileError, match=r"model\.safetensors: is damaged; connect to the internet"):
        read(may_download=False)
    hub_files.verify_cached("our/tiny")
    assert paths[1].read_bytes() == hub["model.safetensors"]


def test_a_pinned_revision_is_used_whatever_the_main_branch_has_become(hub):
    assert hub_files.last_download_time() == 0
    newest = hub_files.verified_snapshot("our/tiny", hub, True)
    assert hub_files.last_download_time() > 0
    abandoned = newest.parents[1] / "blobs" / "weights.incomplete"
    abandoned.touch()
    os.utime(abandoned, (0, 0))

    pinned = hub_files.Revision("a" * 40, {"model.safetensors": hashlib.sha256(hub["model.safetensors"]).hexdigest()})
    for may_download in (True, False):
        assert hub_files.verified_snapshot("our/tiny", hub, may_download, pinned).name == "a" * 40
    assert not abandoned.exists()
    with pytest.raises(DamagedFileError, match=r"model\.safetensors"):
        hub_files.verified_snapshot(
            "our/tiny", hub, True, hub_files.Revision("b" * 40, {"model.safetensors": "0" * 64})
        )


def test_a_checkpoint(tmp_path, caplog):
    recipe = replace(RECIPES["conditional"], steps=2, batch=2, width=4, discriminator_width=4)

    def trained(name, seed=0):
        trainer = make_trainer(recipe, DIGITS, seed, CPU, False)
        train_network(trainer, "conditional", 2, tmp_path / name, 99, lambda *_: None, f"seed {seed}")
        return weights_of(trainer.networks)

    trained("other", seed=1)
    whole = trained("ours")
    assert set(outcomes(tmp_path / "ours", lambda: trained("ours"), [tmp_path / "other"], 2)) == {"same"}
    assert "ours: is damaged, so that network is trained from its start" in caplog.text
    caplog.clear()
    tensors = safetensors.torch.load((tmp_path / "ours").read_bytes())
    del tensors["checksum"]  # as release 0.1.0 wrote it
    (tmp_path / "ours").write_bytes(safetensors.torch.save(tensors))
    assert trained("ours") == whole and not caplog.text


def test_a_trained_baseline(tmp_path, monkeypatch):
    monkeypatch.setitem(baselines.RECIPES["resnet"], "small", baselines.Recipe(2, 40, 1, 2, 0.01))
    lesson = experiment_named("spacing").conditions[0]

    def read(seed=0):
        return weights_of(
            NetworkStore(DIGITS, seed=seed, device="cpu", folder=tmp_path).trained("resnet", lesson).network
        )

    read()
    (ours,) = tmp_path.iterdir()
    read(seed=1)
    (other,) = set(tmp_path.iterdir()) - {ours}
    for name, count in (("checkpoint.safetensors", 1), ("network.json", 0)):
        assert set(outcomes(ours / name, read, [other / name], count)) == {"same"}


def test_an_experiments_folder(tmp_path):
    experiment = experiment_named("spacing", ["15", "17"])
    observer = Function(count_of_dots, CLASSES)
    calls = []
    observer.identity = "counting"
    observe = observer.observe
    observer.observe = lambda stimuli: calls.append(stimuli) or observe(stimuli)

    def read():
        with prepared(experiment, DIGITS, tmp_path, count=2) as ready:
            shown = [list(map(fingerprint, each.constellations.values())) for each in ready.sets.values()]
            return shown, ready.run([observer]).trials[observer].drop(columns="rt").to_json()

    assert read() == read() and len(calls) == 2
    for first, second in (sorted((tmp_path / part).iterdir()) for part in ("kept", "stimuli")):
        assert set(outcomes(first, read, [second], 2)) == {"same"}
    assert "same" not in outcomes(tmp_path / "experiment.json", read, count=0)


def test_a_participants_file(tmp_path):
    trial = SavedTrial(strokes=[], answer="7", rt=12.345678, stimulus="set_0", fingerprint="0123456789abcdef")
    write_record(tmp_path, record := Record(participant="p1", number=1, trials=[trial] * 3))
    path = record_path(tmp_path, "p1")
    assert read_record(path) == record
    assert outcomes(path, lambda: read_record(path) if path.exists() else record, count=40).count("same") < 10


def read_set(path):
    items = []
    for item in read_all(path):
        if isinstance(item, Failure):
            assert not items or path.is_dir(), "a damaged archive gave rows"
            raise InputError(item.error)
        items.append(
            (item.name, item.dots.tolist(), item.true_label, item.true_name, np.array(item.true_dots).tolist())
        )
    return items


def test_a_set_in_an_archive(tmp_path):
    write_set(STIMULI, tmp_path / "set.npz", {"class_names": CLASSES, "level": 11})
    assert outcomes(tmp_path / "set.npz", lambda: read_set(tmp_path / "set.npz"), count=30).count("same") < 75


@pytest.mark.parametrize("part", [0, MANIFEST])
def test_a_set_in_a_folder(tmp_path, caplog, part):
    write_set([replace(item, true_dots=None) for item in STIMULI], tmp_path, {"class_names": CLASSES})
    pictures = sorted(tmp_path.glob("*.png"))
    sound = read_set(tmp_path)
    path = tmp_path / MANIFEST if part else pictures[part]
    seen = outcomes(path, lambda: read_set(tmp_path) if path.exists() else sound, pictures[1:2], 20)
    assert seen.count("same") < 20
    pictures[0].unlink()
    with caplog.at_level(logging.WARNING):
        assert len(read_set(tmp_path)) == len(sound) - 1 and "lacks 1 of the pictures" in caplog.text


def test_a_sets_labels_may_be_edited_once_its_checksum_is_deleted(tmp_path):
    write_set(STIMULI[:1], tmp_path)
    fields = json.loads((tmp_path / MANIFEST).read_text())
    fields["constellations"][STIMULI[0].name]["label"] = 77
    (tmp_path / MANIFEST).write_text(json.dumps(fields))
    with pytest.raises(InputError, match='if you edited it, delete its "checksum"'):
        read_set(tmp_path)
    del fields["checksum"]
    (tmp_path / MANIFEST).write_text(json.dumps(fields))
    assert read_set(tmp_path)[0][2] == 77
