"""Line drawings of our own, and constellations of them that are finer than the canvas."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from gensearch_core.making import constellation_from_outline

CASES = Path(__file__).with_name("cases")
_STAR = [
    (160 + r * np.sin(a), 170 - r * np.cos(a)) for a, r in zip(np.arange(11) * np.pi / 5, [130, 52] * 6, strict=False)
]
_CANOPY = [(160 + 120 * np.cos(a), 150 - 105 * np.sin(a)) for a in np.linspace(0, np.pi, 30)]
_HEM = [(40 + x, 150 - 18 * abs(np.sin(x * np.pi / 60))) for x in range(0, 241, 3)]
_HOOK = [(140 + 20 * np.cos(a), 265 + 20 * np.sin(a)) for a in np.linspace(0, np.pi, 12)]
DRAWINGS = {
    "star": [_STAR],
    "umbrella": [_CANOPY, _HEM, [(160, 150), *_HOOK], [(160, 45), (160, 25)]],
    "house": [[(70, 150), (70, 280), (250, 280), (250, 150), (160, 50), (70, 150), (250, 150)]],
}


def outline(word):
    return cv2.polylines(np.zeros((320, 320), np.uint8), [np.int32(line) for line in DRAWINGS[word]], False, 1) > 0


def stimulus(word, level=9, seed=0):
    return replace(constellation_from_outline(outline(word), level, 0.002, seed, word), true_name=word)
