"""The tracer learns from constellations. As a program, this trains one: docs/tracing.md gives the command."""

import argparse
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss

from gensearch_core.errors import GenSearchError
from gensearch_core.outline import SOURCE
from gensearch_core.storage import write_atomically
from gensearch_models.datasets import load_dataset
from gensearch_models.drawings.reading import read_drawings
from gensearch_models.tracer.lessons import Lesson, Lessons
from gensearch_models.tracer.network import Graph, TracerNetwork
from gensearch_models.training.recipes import TRACER, Recipe
from gensearch_models.training.run import CHECKPOINT_SECONDS, train_network
from gensearch_models.training.trainer import Trainer, muon_and_adam, rising_and_falling

JOIN_WEIGHT = 2.0  # of the joins' loss, against that of the dots
REPORT_STEPS = 500  # between two lines of progress


class TracerTrainer(Trainer):
    """Trains a tracer on the CPU. Its recipe's batch is counted in dots."""

    def __init__(self, recipe: Recipe, lessons: Lessons, seed: int) -> None:
        super().__init__(seed, torch.device("cpu"), bfloat16=False)
        self.recipe = recipe
        self.lessons = lessons
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = TracerNetwork()
        self.networks = nn.ModuleDict({"tracer": self.network})
        self.optimisers = muon_and_adam(self.network)

    def _learn(self, random: np.random.Generator) -> torch.Tensor:
        graph, is_true, is_joined = self._batch(random)
        dots, joins = self.network(graph)
        loss = logistic_loss(dots, is_true) + JOIN_WEIGHT * logistic_loss(joins, is_joined)
        self._descend_all(loss, self.recipe.rate * rising_and_falling(self.steps_done, self.recipe.steps))
        return loss.detach()

    def _batch(self, random: np.random.Generator) -> Lesson:
        """Several constellations as one graph, with no edge between them."""
        parts = []
        dots = 0
        while dots < self.recipe.batch:
            (features, neighbours), is_true, is_joined = self.lessons.draw(random)
            parts.append((features, neighbours + dots, is_true, is_joined))
            dots += len(is_true)
        features, neighbours, is_true, is_joined = map(torch.cat, zip(*parts, strict=True))
        return Lesson(Graph(features, neighbours), is_true, is_joined)

    def finished_network(self) -> nn.Module:
        """The tracer as it stands."""
        return self.network


def _parsed_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train a tracer on one core. The same command again resumes.")
    parser.add_argument("drawings", type=Path, help="a Quick, Draw! file")
    parser.add_argument(
        "--datasets", nargs="*", default=["mnist", "fashion"], help="their training images are used too"
    )
    parser.add_argument("--steps", type=int, default=TRACER.steps)
    parser.add_argument("--rate", type=float, default=TRACER.rate, help="the highest learning rate")
    parser.add_argument("--start-from", type=Path, metavar="FILE.safetensors", help="train this tracer further")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.safetensors")
    return parser.parse_args()


def main() -> None:
    """Train the tracer that the command line describes, and write its weights."""
    args = _parsed_arguments()
    if args.out.exists():
        raise GenSearchError(f"{args.out}: already exists")
    torch.set_num_threads(1)

    images = [np.empty((0, SOURCE, SOURCE), np.uint8), *(load_dataset(name, "train").images for name in args.datasets)]
    lessons = Lessons([strokes for _, strokes in read_drawings(args.drawings)], np.concatenate(images))
    recipe = Recipe(**asdict(TRACER) | {"steps": args.steps, "rate": args.rate})
    plan = json.dumps(asdict(recipe) | {"seed": args.seed, "drawings": len(lessons.drawings), "images": args.datasets})

    # The checkpoint is named after the plan, so that another command does not overwrite it.
    checkpoint = args.out.with_suffix(f".{hashlib.sha256(plan.encode()).hexdigest()[:8]}.checkpoint")
    trainer = TracerTrainer(recipe, lessons, args.seed)
    if args.start_from:
        trainer.network.load_state_dict(safetensors.torch.load_file(args.start_from))
    losses = []

    def report(kind: str, done: int, loss: float) -> None:
        losses.append(loss)
        if done and done % REPORT_STEPS == 0:
            print(f"step {done:,} of {recipe.steps:,}: loss {np.nanmean(losses[-REPORT_STEPS:]):.4f}", flush=True)

    train_network(trainer, "tracer", recipe.steps, checkpoint, CHECKPOINT_SECONDS, report, plan)
    weights = trainer.finished_network().half().state_dict()
    write_atomically(args.out, safetensors.torch.save(weights, {"recipe": plan}))
    checkpoint.unlink()


if __name__ == "__main__":
    try:
        main()
    except GenSearchError as error:
        raise SystemExit(str(error)) from None
