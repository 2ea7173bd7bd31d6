"""A small network learns to rank the classes of drawings, from copies that are spoilt as tracing spoils them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, interpolate

from gensearch_core.errors import InputError
from gensearch_core.storage import holds_work
from gensearch_models.datasets.dataset import RESERVED_EVERY
from gensearch_models.drawings.collection import CARD_FILE, Collection, packed_weights
from gensearch_models.drawings.library import ShapeLibrary
from gensearch_models.drawings.reading import Strokes
from gensearch_models.drawings.shapes import POINTS, Shapes, shape_classifier
from gensearch_models.training.recipes import Recipe
from gensearch_models.training.trainer import Trainer, rising_and_falling

WIDTH = 768
WEIGHT_DECAY = 0.1
LABEL_SMOOTHING = 0.02

# How a drawing is spoilt.
WARP = 0.07  # the spread of each entry of a random linear map
WOBBLE = 0.025  # of its size
MISSED = 0.2  # the largest share of its length that is left out
MIRRORED = 0.25  # the share of drawings


class RankerTrainer(Trainer):
    """Every class is drawn equally often."""

    def __init__(self, recipe: Recipe, shapes: Shapes, labels: torch.Tensor, seed: int) -> None:
        super().__init__(seed, torch.device("cpu"), bfloat16=False)
        self.recipe = recipe
        self.shapes = shapes
        self.labels = labels
        self._shares = (1 / labels.bincount()[labels] / len(labels.unique())).double().cumsum(0)  # classes alike
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.ranker = shape_classifier(int(labels.max()) + 1, WIDTH)
        self.networks = nn.ModuleDict({"ranker": self.ranker})
        self.optimisers = {"adam": torch.optim.AdamW(self.ranker.parameters(), weight_decay=WEIGHT_DECAY, fused=True)}

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        rows = torch.searchsorted(self._shares, torch.from_numpy(random.random(self.recipe.batch)) * self._shares[-1])
        logits = self.ranker(_spoilt(self.shapes.taking(rows), random).features())
        loss = cross_entropy(logits, self.labels[rows], label_smoothing=LABEL_SMOOTHING)
        self._descend_all(loss, self.recipe.rate * rising_and_falling(self.steps_done, self.recipe.steps))
        return loss.detach()

    def finished_network(self) -> nn.Module:
        return self.ranker


def refuse_used(out: Path) -> None:
    """Raise InputError unless the folder is new or empty."""
    if out.exists() and (not out.is_dir() or (out / CARD_FILE).exists() or holds_work(out / CARD_FILE)):
        raise InputError(f"{out}: is not empty, and nothing is ever overwritten; name a new or empty folder")


def split_reserved(drawings: list[tuple[str, Strokes]]) -> tuple[list[tuple[str, Strokes]], list[tuple[str, Strokes]]]:
    """Those to learn from, and those to calibrate on: the third of each class, and every twelfth after it."""
    seen = Counter[str]()
    kept = []
    reserved = []
    for word, strokes in drawings:
        if seen[word] % RESERVED_EVERY == 2:
            reserved.append((word, strokes))
        else:
            kept.append((word, strokes))
        seen[word] += 1
    return kept, reserved


def train_collection(
    name: str, drawings: list[tuple[str, Strokes]], recipe: Recipe, seed: int, progress: Callable[[int], None]
) -> Collection:
    """A model from pairs of a class's name and a drawing. `progress` is told how many steps are done."""
    class_names = tuple(sorted({word for word, _ in drawings}))
    label_of = {word: label for label, word in enumerate(class_names)}
    shapes = Shapes.of([strokes for _, strokes in drawings])
    labels = torch.tensor([label_of[word] for word, _ in drawings])
    trainer = RankerTrainer(recipe, shapes, labels, seed)
    while trainer.steps_done < recipe.steps:
        trainer.step()
        progress(trainer.steps_done)
    weights = packed_weights(ShapeLibrary.of(shapes, labels), trainer.finished_network())
    return Collection(
        name, class_names, weights, {"drawings": len(drawings), "recipe": asdict(recipe) | {"seed": seed}}
    )


def _spoilt(shapes: Shapes, random: np.random.Generator) -> Shapes:
    """Warped, wobbly, with stretches missing, and sometimes mirrored."""

    def normal(*shape: int) -> torch.Tensor:
        return torch.from_numpy(random.standard_normal((len(shapes.points), *shape), np.float32))

    wobble = interpolate(normal(2, POINTS // 3), POINTS, mode="linear").transpose(1, 2) * WOBBLE * shapes.frames()[1]
    points = (shapes.points + wobble) @ (torch.eye(2) + WARP * normal(2, 2))
    points[torch.from_numpy(random.random(len(points)) < MIRRORED), :, 0] *= -1
    luck = interpolate(normal(1, POINTS // 4), POINTS - 1)[:, 0]
    is_kept = torch.special.ndtr(luck) > MISSED * torch.from_numpy(random.random((len(points), 1)))
    return Shapes(points, shapes.continues & is_kept)
