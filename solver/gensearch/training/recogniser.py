"""The recogniser learns from traced constellations. As a program, this trains one, as docs/tracing.md shows."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss
from tqdm import trange

from gensearch.cues.features import CENTRE, Traces
from gensearch.cues.tracing import trace_dots
from gensearch.devices import use_one_thread
from gensearch.pose.genes import SPREADS
from gensearch.training import examples
from gensearch.training.trials import other_silhouettes
from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.making import NOISE
from gensearch_core.pose import USUAL_POSE, Pose, random_pose
from gensearch_core.storage import write_atomically
from gensearch_models.datasets import load_dataset
from gensearch_models.drawings.reading import read_drawings
from gensearch_models.recogniser import (
    CLASS_COUNT,
    KNOWN_CLASSES,
    NO_OBJECT,
    OTHER_OBJECT,
    RecogniserNetwork,
    split_outputs,
)
from gensearch_models.training.trainer import rising_and_falling

LEVELS = (7, 8, 9, 9, 10, 11, 11, 11, 11, 11, 11, 11, 12, 13, 13, 14, 15, 15, 16, 17, 17, 17, 17, 19)
NOISES = (NOISE,) * 10 + (0, 0.0005, 0.001, 0.001, 0.003, 0.003, 0.004, 0.006)
IMAGE_SHARE = 0.66
OTHER_SHARE = 0.25  # the rest have no object
SHARD = 5_000  # lessons in one file
BATCH = 256
RATE = 0.002
WEIGHT_DECAY = 0.1
POSE_WEIGHT = 0.7
# Each time that a lesson is used, it is moved a little: in pixels, pixels, log scale and degrees.
SHAKE_OF_MOVED = np.array([4, 4, 0.06, 6])
SHAKE_OF_USUAL = np.array([1, 1, 0.015, 2])


class Lesson(NamedTuple):
    """A constellation and what the recogniser should say of it."""

    item: Constellation
    outcomes: tuple[int, int]  # the same twice, unless it shows two objects
    pose: Pose = USUAL_POSE
    has_pose: bool = False  # whether the pose is worth learning


class LessonMaker:
    """Makes lessons from the two data sets' training images, the everyday silhouettes and some drawings."""

    def __init__(self, drawings_file: Path) -> None:
        datasets = [load_dataset(name, "train") for name in ("mnist", "fashion")]
        self._datasets = [each.rows(~each.is_reserved) for each in datasets]
        self._silhouettes = other_silhouettes(())
        self._drawings = [strokes for word, strokes in read_drawings(drawings_file) if not examples.is_garment(word)]

    def make(self, random: np.random.Generator) -> Lesson:
        """One lesson of a random kind."""
        level = int(random.choice(LEVELS))
        kind = random.random()
        if kind < IMAGE_SHARE:
            return self._known_object(level, random)
        if kind < IMAGE_SHARE + OTHER_SHARE:
            return Lesson(_hidden(self._other_outline(random), level, random), (OTHER_OBJECT, OTHER_OBJECT))
        return Lesson(examples.any_dots_without_object(level, random), (NO_OBJECT, NO_OBJECT))

    def _known_object(self, level: int, random: np.random.Generator) -> Lesson:
        dataset = self._datasets[random.integers(2)]
        rows = random.integers(len(dataset), size=2)
        image, second_image = dataset.images[rows]
        outcome, second_outcome = (KNOWN_CLASSES[dataset.source["source"]].start + dataset.labels[rows]).tolist()
        kind = random.random()
        if kind < 0.03:
            outline = examples.pair_outline(image, second_image, random)
            return Lesson(_hidden(outline, level, random), (outcome, second_outcome))
        if kind < 0.11:
            outline = examples.image_outline(image, examples.overturned_pose(random))
            return Lesson(_hidden(outline, level, random), (outcome, outcome))
        if kind < 0.58:
            pose = USUAL_POSE
        elif kind < 0.83:
            pose = random_pose(random, 22, (0.65, 1.15), 35)
        else:
            pose = random_pose(random, 48, (0.5, 0.75), random.choice([5, 25]))
            level = min(level, 13)
        side = examples.PUBLISHED_SIDE if random.random() < 0.03 else CANVAS
        level *= int(random.integers(1, 3)) if side > CANVAS and level <= 15 else 1
        return Lesson(_hidden(examples.image_outline(image, pose, side), level, random), (outcome, outcome), pose, True)

    def _other_outline(self, random: np.random.Generator) -> np.ndarray:
        side = examples.PUBLISHED_SIDE if random.random() < 0.2 else CANVAS
        turn = random.normal(0, random.choice([3, 30]))
        if random.random() < 0.2:
            return examples.drawn_outline(self._drawings[random.integers(len(self._drawings))], side, random, turn)
        stretch = np.exp(random.normal(0, 0.15, 2)) * (random.choice([-1, 1]), 1)
        loops = [loop * stretch for loop in self._silhouettes[random.integers(len(self._silhouettes))]]
        if side == CANVAS and random.random() < 0.45:
            return examples.image_outline(examples.silhouette_image(loops, random, turn))
        return examples.drawn_outline(loops, side, random, turn)


def _hidden(outline: np.ndarray, level: int, random: np.random.Generator) -> Constellation:
    """Mostly by the paper's recipe, and now and then among spaced noise or with shaken dots."""
    kind = random.random() if len(outline) == CANVAS else 1
    if kind < 0.2:
        among = examples.among_spaced_noise if kind < 0.09 else examples.among_curves
        return among(outline, level, random, int(random.integers(25, 70)))
    item = examples.among_noise(outline, level, random, min(random.choice(NOISES), 0.004 if kind == 1 else 1))
    return examples.jittered(item, random.uniform(0.4, 2.6), random) if kind < 0.3 else item


def traced_lessons(maker: LessonMaker, shard: int) -> dict[str, np.ndarray]:
    """SHARD lessons as arrays, which depend only on the shard's number."""
    random = np.random.default_rng(shard)
    lessons = [maker.make(random) for _ in range(SHARD)]
    traces = Traces.of([trace_dots(lesson.item.dots, lesson.item.fine) for lesson in lessons])
    return traces._asdict() | {
        "outcomes": np.array([lesson.outcomes for lesson in lessons]),
        "poses": np.array([lesson.pose for lesson in lessons], float),
        "has_pose": np.array([lesson.has_pose for lesson in lessons]),
    }


class Course:
    """All the traced lessons, from which shaken batches are drawn."""

    def __init__(self, shards: Sequence[dict[str, np.ndarray]]) -> None:
        arrays = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
        arrays["starts"] = arrays["counts"].cumsum() - arrays["counts"]
        self.traces = Traces(*(arrays[name] for name in Traces._fields))
        self.outcomes = arrays["outcomes"]
        self.poses = arrays["poses"]
        self.has_pose = arrays["has_pose"]
        self.is_moved = (self.poses != USUAL_POSE).any(axis=1)

    def loss(self, network: RecogniserNetwork, random: np.random.Generator) -> torch.Tensor:
        """On one random batch."""
        rows = random.integers(len(self.outcomes), size=BATCH)
        features, pose_genes = self._shaken(rows, random)
        logits, moved_odds, poses = split_outputs(network(torch.from_numpy(features)))

        outcomes = torch.from_numpy(self.outcomes[rows, random.integers(2, size=BATCH)])
        has_pose = torch.from_numpy(self.has_pose[rows])
        is_moved = torch.from_numpy(self.is_moved[rows])
        own_poses = poses[torch.arange(BATCH), outcomes.clamp(max=CLASS_COUNT - 1)]
        pose_loss = smooth_l1_loss(own_poses[is_moved], torch.from_numpy(pose_genes).float()[is_moved], beta=0.2)
        moved_loss = binary_cross_entropy_with_logits(moved_odds[has_pose], is_moved[has_pose].float())
        return cross_entropy(logits, outcomes) + POSE_WEIGHT * (pose_loss + moved_loss)

    def _shaken(self, rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The features of these lessons once each has been moved a little, and the genes of their new poses."""
        is_usual = self.has_pose[rows] & ~self.is_moved[rows]
        shakes = random.normal(size=(len(rows), 4)) * np.where(is_usual[:, None], SHAKE_OF_USUAL, SHAKE_OF_MOVED)
        # As complex numbers, a point is scaled and turned by one product.
        shifts = shakes[:, 0] + 1j * shakes[:, 1]
        factors = np.exp(shakes[:, 2] + 1j * np.radians(shakes[:, 3]))

        traces = self.traces
        counts = traces.counts[rows]
        starts = counts.cumsum() - counts
        dots = (traces.starts[rows] - starts).repeat(counts) + np.arange(counts.sum())
        places = (traces.places[dots] - CENTRE) @ [1, 1j] * factors.repeat(counts) + shifts.repeat(counts)
        shaken = Traces(
            places=np.column_stack([places.real, places.imag]).astype(np.float32) + CENTRE,
            chances=traces.chances[dots],
            neighbours=traces.neighbours[dots],
            joins=traces.joins[dots],
            starts=starts,
            counts=counts,
            spacings=traces.spacings[rows] * abs(factors),
            zooms=traces.zooms[rows],
        )

        x, y, scale, turn = self.poses[rows].T
        middles = (x + 1j * y) * factors + shifts
        poses = np.column_stack([middles.real, middles.imag, np.log(scale) + shakes[:, 2], turn + shakes[:, 3]])
        return shaken.features(), poses / SPREADS


def train(course: Course, steps: int) -> RecogniserNetwork:
    """A new network, after so many batches."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = RecogniserNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for step in trange(steps, desc="Training", disable=None):
        optimiser.param_groups[0]["lr"] = RATE * rising_and_falling(step, steps)
        optimiser.zero_grad()
        course.loss(network, random).backward()
        optimiser.step()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a recogniser on one core.")
    parser.add_argument("drawings", type=Path, help="a Quick, Draw! file")
    parser.add_argument("--lessons", type=Path, required=True, help="a folder that keeps the traced lessons for reuse")
    parser.add_argument("--shards", type=int, default=16, help=f"how many files of {SHARD:,} lessons to learn from")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.safetensors")
    args = parser.parse_args()
    use_one_thread()

    maker = LessonMaker(args.drawings)
    args.lessons.mkdir(parents=True, exist_ok=True)
    paths = [args.lessons / f"{shard}.npz" for shard in range(args.shards)]
    for shard in trange(args.shards, desc="Tracing lessons", disable=None):
        if not paths[shard].exists():
            np.savez(paths[shard], allow_pickle=False, **traced_lessons(maker, shard))
    network = train(Course([dict(np.load(path)) for path in paths]), args.steps)
    write_atomically(args.out, safetensors.torch.save(network.half().state_dict()))


if __name__ == "__main__":
    main()
