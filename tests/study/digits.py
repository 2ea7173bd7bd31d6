"""Digits to experiment on, which need no data set."""

import cv2
import numpy as np
from PIL import Image

from gensearch_models.datasets import Dataset
from tests.study.examples import CLASSES


def drawn_digit(label, variant=0):
    image = np.zeros((28, 28), np.uint8)
    cv2.putText(
        image, str(label), (6 + variant % 2, 22 - variant // 2 % 2), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2, cv2.LINE_AA
    )
    return image


DIGITS = Dataset(
    np.stack([drawn_digit(row % 10, row // 10) for row in range(40)]), np.arange(40) % 10, tuple(CLASSES), {}
)


def write_digits(folder):
    """As a user's own data set."""
    for label in range(10):
        (folder / str(label)).mkdir(parents=True)
        for variant in range(12):
            Image.fromarray(drawn_digit(label, variant)).save(folder / str(label) / f"{variant}.png")
    return folder


def count_of_dots(picture):
    """An observer for the command line to import."""
    return int((picture > 0).sum() // 5 % 10)
