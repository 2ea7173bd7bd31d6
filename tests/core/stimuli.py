"""Small stimuli with known dots, for the tests of reading, making and IOU."""

import cv2
import numpy as np

from gensearch_core.making import make_constellation


def digit(number=3):
    image = np.zeros((112, 112), np.uint8)
    (width, height), _ = cv2.getTextSize(str(number), cv2.FONT_HERSHEY_SIMPLEX, 3.2, 9)
    cv2.putText(image, str(number), (56 - width // 2, 52 + height // 2), cv2.FONT_HERSHEY_SIMPLEX, 3.2, 255, 9)
    return cv2.resize(image, (28, 28), interpolation=cv2.INTER_AREA)


def made(seed=0, noise=0.002):
    return make_constellation(digit(seed % 10), 11, noise, seed, f"made_{seed}", seed % 10)


def assert_within_a_pixel(found, expected):
    gaps = abs(np.asarray(found)[:, None] - np.asarray(expected)).max(axis=2)
    assert gaps.min(axis=0).max() <= 1, "a dot was missed"
    assert gaps.min(axis=1).max() <= 1, "a dot was invented"
    assert len(found) == len(expected)
