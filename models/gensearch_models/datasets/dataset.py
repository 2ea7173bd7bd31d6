"""One split of a data set."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

SPLITS = ("train", "test")
RESERVED_EVERY = 12  # images of a class


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled images, as `load_dataset` gives them.

    Attributes:
        images: uint8 (n, 28, 28), with light objects on black.
        labels: int64 (n,): the number of each image's class.
        class_names: The names of the classes, in the order of their labels.
        source: What the data is and, where they are known, its credit and licence. A model's card records it.
    """

    images: np.ndarray
    labels: np.ndarray
    class_names: tuple[str, ...]
    source: dict[str, str]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_reserved(self) -> np.ndarray:
        """The training images that no generator may remember, so that a model can be calibrated on them."""
        reserved = np.zeros(len(self), bool)
        for label in np.unique(self.labels):
            of_class = np.flatnonzero(self.labels == label)
            reserved[of_class[2::RESERVED_EVERY]] = True  # A class of one or two images keeps them all.
        return reserved

    def rows(self, chosen: np.ndarray) -> "Dataset":
        """Some of the images, by their indices or by a boolean for each."""
        return replace(self, images=self.images[chosen], labels=self.labels[chosen])

    def sha256(self) -> str:
        """Identifies the images and labels, so that a training run is only resumed on the same ones."""
        return hashlib.sha256(self.images.tobytes() + self.labels.tobytes()).hexdigest()
