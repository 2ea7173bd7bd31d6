"""Objects from the Open Clip Art Library, for tuning and calibrating. Nothing of ours was trained on them."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import resvg_py

from gensearch.training import examples
from gensearch.training.trials import Example
from gensearch_models.drawings.icons import Labeller, silhouette
from gensearch_models.matching import shipped_names

# Debian's package openclipart-svg has these folders of things, beside others of signs, flags and patterns.
FOLDERS = ("animals", "electronics", "food", "office", "plants", "recreation", "tools", "transportation", "unsorted")
LARGEST_FILE = 60_000  # bytes; larger ones are mostly whole scenes
MOST_OF_A_NAME = 4
LEVELS = (9, 11, 11, 13, 15, 17)
NOISE = 0.003  # as in the published stimuli
INNER_EDGES = (150, 400)  # Canny's thresholds, which keep only an object's strong inner lines
MOST_INNER_SHARE = 0.7  # of the length of the outer line


def named_files(folder: Path) -> list[tuple[int, Path]]:
    """The drawings whose titles start with one of the shipped names, with that name's label."""
    labeller = Labeller(shipped_names())
    by_label: dict[int, list[Path]] = {}
    for path in _files(folder):
        words = re.findall("[a-z]+", path.stem.lower())
        labels = (labeller.label(" ".join(words[:count]), by_last_word=False) for count in (2, 1))
        label = next((each for each in labels if each is not None), None)
        if label is not None:
            by_label.setdefault(label, []).append(path)
    return [(label, path) for label, paths in by_label.items() for path in paths[:MOST_OF_A_NAME]]


def silhouettes(folder: Path, count: int, random: np.random.Generator, are_nameless: bool) -> list[list[np.ndarray]]:
    """Of at most so many random drawings. No title has a garment in it, nor any shipped name if they `are_nameless`."""
    labeller = Labeller(shipped_names() if are_nameless else ())

    def is_suitable(path: Path) -> bool:
        words = re.findall("[a-z]+", path.stem.lower())
        is_named = any(labeller.label(word, by_last_word=False) is not None for word in words)
        return not is_named and not examples.is_garment(" ".join(words))

    paths = list(filter(is_suitable, _files(folder)))
    found = (_silhouette_of(paths[place]) for place in random.permutation(len(paths))[:count])
    return [loops for loops in found if loops]


def named_examples(folder: Path, random: np.random.Generator) -> Iterator[Example]:
    """A constellation of each named drawing, made as the published ones were made from photographs."""
    for label, path in named_files(folder):
        if _silhouette_of(path):
            outline = _outline(path.read_text(errors="replace"), random)
            yield Example(examples.among_noise(outline, int(random.choice(LEVELS)), random, NOISE), (label,))


def _files(folder: Path) -> list[Path]:
    paths = (path for name in FOLDERS for path in sorted((folder / name).rglob("*.svg")))
    return [path for path in paths if not path.is_symlink() and path.stat().st_size < LARGEST_FILE]


def _silhouette_of(path: Path) -> list[np.ndarray]:
    """There is none if the file does not render, or if its drawing has a background."""
    try:
        loops = silhouette(path.read_text(errors="replace"))
    except ValueError:
        return []
    for loop in loops:
        if cv2.contourArea(loop.astype(np.float32)) > 0.93 * np.prod(np.ptp(loop, axis=0)):
            return []
    return loops


def _outline(svg: str, random: np.random.Generator) -> np.ndarray:
    """The outer line of a drawing, slightly turned, with its strong inner edges unless they are too many."""
    side = examples.PUBLISHED_SIDE
    png = resvg_py.svg_to_bytes(svg_string=svg, width=2 * side, height=2 * side, skip_system_fonts=True)
    pixels = np.asarray(cv2.imdecode(np.frombuffer(bytes(png), np.uint8), cv2.IMREAD_UNCHANGED))
    left, top, width, height = cv2.boundingRect(pixels[..., 3])
    middle = (left + width / 2, top + height / 2)
    zoom = side * random.uniform(0.65, 0.9) / max(width, height)
    matrix = cv2.getRotationMatrix2D(middle, random.normal(0, 8), zoom).astype(float)
    matrix[:, 2] += side / 2 - np.array(middle)
    pixels = cv2.warpAffine(cv2.GaussianBlur(pixels, (0, 0), 0.5 / zoom), matrix, (side, side))

    is_inside = cv2.morphologyEx((pixels[..., 3] > 100).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outer = cv2.Canny(255 * is_inside, 100, 200) > 0
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_BGRA2GRAY), (0, 0), 1.5)
    inner = (cv2.Canny(grey, *INNER_EDGES) > 0) & (cv2.erode(is_inside, np.ones((13, 13), np.uint8)) > 0)
    return outer | inner if inner.sum() < MOST_INNER_SHARE * outer.sum() else outer
