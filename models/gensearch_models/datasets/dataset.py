"""One split of a data set."""

import hashlib
from dataclasses import dataclass

import numpy as np

SPLITS = ("train", "test")


@dataclass(frozen=True, eq=False)
class Dataset:
    images: np.ndarray  # uint8 (n, 28, 28), light objects on black
    labels: np.ndarray  # int64 (n,): indices into class_names
    class_names: tuple[str, ...]
    source: dict[str, str]  # for a model's card: what the data is and, where known, its credit and licence

    def __len__(self) -> int:
        return len(self.labels)

    def sha256(self) -> str:
        return hashlib.sha256(self.images.tobytes() + self.labels.tobytes()).hexdigest()
