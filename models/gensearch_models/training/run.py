"""Trains each network in turn, with checkpoints, and writes the model's folder."""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

from gensearch_core.checksums import checksum_of
from gensearch_core.errors import DamagedFileError, GenSearchError, InputError
from gensearch_core.storage import LOCK_FILE, claimed_folder, write_atomically
from gensearch_models.card import CARD_FILE, CLASSIFIER, Card, NetworkCard
from gensearch_models.datasets import Dataset
from gensearch_models.model import Model, weights_path
from gensearch_models.quality import measured_card
from gensearch_models.training.autoencoder import AutoencoderTrainer
from gensearch_models.training.classifier import ClassifierTrainer
from gensearch_models.training.gan import GanTrainer
from gensearch_models.training.recipes import AutoencoderRecipe, GeneratorRecipe, Recipe
from gensearch_models.training.trainer import Trainer

PLAN_FILE = "training.json"
FORMAT = "gensearch-training"
VERSION = 1
CHECKPOINT_SECONDS = 20.0

_log = logging.getLogger(__name__)

Report = Callable[[str, int, float], None]  # the network, its steps done, its latest loss


def train_model(
    out: Path,
    training: Dataset,
    test: Dataset,
    recipes: dict[str, Recipe],
    *,
    start_from: Model | None = None,
    keep: Model | None = None,
    seed: int = 0,
    device: str = "cpu",
    bfloat16: bool = False,
    report: Report = lambda *_: None,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> Model:
    """Train into a new or empty folder, or carry on in one that the same call left unfinished.

    Args:
        out: The model's folder, whose name becomes the model's.
        training: The images to learn from.
        test: Held-out images, on which the card's figures are measured.
        recipes: The networks to train, by kind.
        start_from: A model whose generators are trained further.
        keep: A model whose networks are copied into the new one, where they have no recipe.
        seed: Chooses the first weights and the batches.
        device: Where to train, as torch names it.
        bfloat16: Whether to compute in bfloat16, which is faster where the hardware has it.
        report: Is called after each step, with the network's kind, the steps done and the loss.
        checkpoint_seconds: The time between two checkpoints.

    Returns:
        The finished model.

    Raises:
        InputError: The folder holds something else, or `keep` or `start_from` has another number of classes.
        GenSearchError: Training diverged.
    """
    refuse_finished(out)
    if keep and len(keep.class_names) != len(training.class_names):
        raise InputError("--keep: that model has another number of classes than the data set")

    # Describe the training, so that only the same one can resume in this folder.
    described = {kind: {**asdict(recipe), "seed": seed} for kind, recipe in recipes.items()}
    starts = {kind: start_from.generator(kind) for kind in recipes if start_from and kind != CLASSIFIER}
    for kind in starts:
        described[kind]["started_from"] = start_from and start_from.card.networks[kind].sha256
    plan = {"data": training.sha256(), "classes": training.class_names, "recipes": described}

    with claimed_folder(out / PLAN_FILE, FORMAT, VERSION, plan):
        # Train each network.
        weights = dict(keep.weights) if keep else {}
        networks = dict(keep.card.networks) if keep else {}
        for kind, recipe in recipes.items():
            trainer = make_trainer(recipe, training, seed, torch.device(device), bfloat16)
            if isinstance(trainer, GanTrainer) and kind in starts:
                trainer.start_from(starts[kind])
            checkpoint = _checkpoint_path(out, kind)
            plan_checksum = checksum_of([kind, plan])
            train_network(trainer, kind, recipe.steps, checkpoint, checkpoint_seconds, report, plan_checksum)
            weights[kind] = _packed(trainer.finished_network())
            recipe_used = described[kind] | {"device": device, "bfloat16": bfloat16}
            networks[kind] = NetworkCard(hashlib.sha256(weights[kind]).hexdigest(), trainer.shape, recipe_used)

        # Measure the model.
        data = {**training.source, "training_images": len(training)}
        unmeasured = Card(out.resolve().name, training.class_names, data, networks)
        card = measured_card(Model(unmeasured, weights), training, test)

        # Write its files. The card comes last, since it marks the model as finished.
        for kind, content in weights.items():
            write_atomically(weights_path(out, kind), content)
        write_atomically(out / CARD_FILE, card.to_json().encode())
        for path in (*(_checkpoint_path(out, kind) for kind in recipes), out / PLAN_FILE):
            path.unlink(missing_ok=True)
    (out / LOCK_FILE).unlink(missing_ok=True)
    return Model(card, weights)


def refuse_finished(out: Path) -> None:
    """Raise InputError if a folder already holds a finished model."""
    if (out / CARD_FILE).exists():
        raise InputError(f"{out}: already holds a finished model; name a new or empty folder")


def cpu_has_bfloat16() -> bool:
    """Whether the processor has instructions for bfloat16. Without them, it is slower than float32."""
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def make_trainer(recipe: Recipe, dataset: Dataset, seed: int, device: torch.device, bfloat16: bool) -> Trainer:
    """The trainer for this kind of recipe, with seeded first weights."""
    with torch.random.fork_rng(devices=[]):  # layers draw their first weights from the global state
        torch.default_generator.manual_seed(seed)
        if isinstance(recipe, GeneratorRecipe):
            return GanTrainer(recipe, dataset, seed, device, bfloat16)
        if isinstance(recipe, AutoencoderRecipe):
            return AutoencoderTrainer(recipe, dataset, seed, device, bfloat16)
        return ClassifierTrainer(recipe, dataset, seed, device, bfloat16)


def train_network(
    trainer: Trainer, kind: str, steps: int, checkpoint: Path, seconds: float, report: Report, plan: str = ""
) -> None:
    """Train one network, carrying on from its checkpoint if there is a sound one.

    Args:
        trainer: Holds the network.
        kind: Its name in reports and errors.
        steps: How many steps it should have had in the end.
        checkpoint: The checkpoint's file.
        seconds: The time between two checkpoints.
        report: Is called at the start, and after each step.
        plan: Any text that tells this training from others. The checkpoint of another plan is not used.

    Raises:
        GenSearchError: The loss is no longer finite.
    """
    if checkpoint.exists():
        try:
            trainer.restore(checkpoint, plan)
        except DamagedFileError as error:
            _log.warning("%s, so that network is trained from its start", error)
    report(kind, trainer.steps_done, math.nan)
    saved_at = time.monotonic()
    while trainer.steps_done < steps:
        loss = trainer.step()
        if not math.isfinite(loss):
            raise GenSearchError(f"{kind}: training diverged at step {trainer.steps_done}; try another seed")
        if trainer.steps_done == steps or time.monotonic() - saved_at >= seconds:
            trainer.save(checkpoint, plan)
            saved_at = time.monotonic()
        report(kind, trainer.steps_done, loss)


def _checkpoint_path(out: Path, kind: str) -> Path:
    return out / f"{kind}.checkpoint.safetensors"


def _packed(network: torch.nn.Module) -> bytes:
    """A network's weights as safetensors in float16, which halves the file."""
    return safetensors.torch.save({key: value.cpu().contiguous() for key, value in network.half().state_dict().items()})
