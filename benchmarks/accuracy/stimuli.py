"""The constellations that the figures are measured on. All come from test splits."""

from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from gensearch import Constellation, make_constellation
from gensearch_core.constellation import CANVAS
from gensearch_core.making import combine
from gensearch_core.pose import USUAL_POSE, random_pose
from gensearch_models.datasets import Dataset, load_dataset
from gensearch_study.experiments.design import Basis, draw_sources
from gensearch_study.experiments.manipulations import EXPERIMENTS

SEED = 2026
DATASETS = {"mnist": "MNIST", "fashion": "Fashion-MNIST"}
LEVELS = (9, 11, 13, 15, 17)
CONDITIONS = {each.name: each for experiment in EXPERIMENTS.values() for each in experiment.conditions}
# The rows of MNIST's test split that the paper showed to people.
PAPER_DIGITS = [96, 55, 19, 77, 20, 85, 71, 1, 61, 45, 10, 75, 94, 5, 93, 86, 52, 24, 9]
PAPER_DIGITS += [46, 84, 98, 40, 57, 33, 22, 88, 69, 17, 39, 97, 31, 6, 43, 32, 30, 21, 15]


@dataclass(frozen=True)
class Stimuli:
    """A smaller set is the start of a larger one. `drawn` sets are those of `gensearch make --seed 2026`.

    The other kinds are `posed`, `paper38`, `jittered` by a pixel or two, `random` for as many dots and no object, and
    the name of any experiment's condition.
    """

    dataset: str
    level: int = 11
    kind: str = "drawn"

    def first(self, count: int) -> list[Constellation]:
        data = _test_split(self.dataset)
        if condition := CONDITIONS.get(self.kind):
            sources = draw_sources(data, count, SEED, Basis(self.level))
            return [condition(source).constellation(self.kind, source.label) for source in sources]
        rows = PAPER_DIGITS if self.kind == "paper38" else np.random.default_rng(SEED).permutation(len(data))
        return [self._make(data, place, row) for place, row in enumerate(islice(rows, count))]

    def _make(self, data: Dataset, place: int, row: int) -> Constellation:
        random = np.random.default_rng(np.random.SeedSequence(SEED, spawn_key=(place,)))
        name = f"{self.dataset}_{row}"
        label = int(data.labels[row])
        posing = np.random.default_rng(np.random.SeedSequence(SEED, spawn_key=(place, 1)))
        pose = random_pose(posing, 20, (0.7, 1.1), 30) if self.kind == "posed" else USUAL_POSE
        made = make_constellation(data.images[row], self.level, rng=random, name=name, label=label, pose=pose)
        if self.kind == "random":
            pixels = random.choice(CANVAS**2, len(made.dots), replace=False)
            return Constellation(name, np.stack(np.divmod(pixels, CANVAS), axis=1))
        if self.kind == "jittered":
            assert made.true_dots is not None
            moved = (made.dots + random.normal(0, 1, made.dots.shape)).clip(0, CANVAS - 1)
            return combine(moved[made.true_dots], np.delete(moved, made.true_dots, axis=0), name, label)
        return made


@cache
def _test_split(name: str) -> Dataset:
    return load_dataset(name, "test")
