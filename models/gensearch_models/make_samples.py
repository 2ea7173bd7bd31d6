"""Makes the samples again, into a new folder. The rule is fixed, and blind to whether they are solved rightly."""

import argparse
from pathlib import Path

from gensearch_core.making import LEVEL, NOISE, make_constellation
from gensearch_core.sets import write_set
from gensearch_core.solution import SHIPPED_MODELS
from gensearch_models.datasets import load_dataset

COUNT = 2
RULE = f"the first {COUNT} images of the test split, each with its row number as the seed"


def make_samples(out: Path) -> None:
    """Write a set of COUNT constellations for each shipped model, each into its own folder under `out`."""
    for name in SHIPPED_MODELS:
        test = load_dataset(name, "test")
        samples = [
            make_constellation(test.images[row], rng=row, name=f"{name}_{row}", label=int(test.labels[row]))
            for row in range(COUNT)
        ]
        write_set(samples, out / name, {**test.source, "rule": RULE, "level": LEVEL, "noise": NOISE})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    make_samples(parser.parse_args().out)
