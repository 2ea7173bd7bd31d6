"""Reads a user's own picture or SVG of an object, so that it can be made into dots or trained on."""

from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.imaging import CROSS, centring_margins, dilated, eroded, fitted, rescaled, skeleton, square
from gensearch_core.limits import MAX_SVG_BYTES
from gensearch_core.outline import SOURCE, edges_of
from gensearch_core.reading.files import blaming, is_hidden, read_bytes, subfolders_in
from gensearch_core.reading.ink import INKED, flattened, grey_of, ink_of, pale_lines
from gensearch_core.reading.pictures import PICTURE_SUFFIXES, load_pixels
from gensearch_core.reading.svg import render_svg

OBJECT_SUFFIXES = (*PICTURE_SUFFIXES, ".svg")

_SVG_SIDE = 1024  # pixels
_SPLIT_FOLDERS = {"train", "test", "val", "valid"}
_DATA_SET_PEAK = (200, 255)  # An image whose strongest ink is in this range needs no stretching.
_PHOTOGRAPH_CANNY = (60, 150)  # the thresholds, on a picture whose contrast is stretched
_WIDEST_STROKE = 1 / 30  # of the picture; anything wider is a solid shape
# A sketch has at most so much ink, as a share of the picture, and of that at most so much is solid or shaded.
_MOST_INKED = 0.3
_MOST_SOLID = 0.4
_MOST_SHADED = 0.5


def read_object(path: str | PathLike[str]) -> np.ndarray:
    """Bring a picture of an object to the form of a data set's image.

    Args:
        path: A picture or an SVG. Its ground is whatever colour its border has.

    Returns:
        uint8 of shape (28, 28), light on black.

    Raises:
        InputError: It cannot be read, or is blank.
    """
    with blaming(path):
        image = fitted(object_ink(load_object(Path(path))), SOURCE)
    if not _DATA_SET_PEAK[0] <= image.max() <= _DATA_SET_PEAK[1]:
        image *= 255 / image.max()
    return np.rint(image).astype(np.uint8)


def read_outline(path: str | PathLike[str], size: int) -> np.ndarray:
    """Outline a picture of an object in its own detail, as for the published Constellations data set.

    Args:
        path: A picture or an SVG.
        size: The result's side, in pixels.

    Returns:
        A boolean square: the middle lines of a sketch's strokes, or the edges in any other picture.

    Raises:
        InputError: It cannot be read, or is blank.
    """
    with blaming(path):
        pixels = flattened(load_object(Path(path)))
        ink = _ink_as_drawn(pixels)
    ink /= ink.max()
    pale = pale_lines(ink)
    lines = _sketch_lines(ink, pale, size)
    if lines is not None:
        return lines
    edges = _edges(pixels, size)
    missed = skeleton(_shrunk(pale, size)) & ~dilated(edges, _widest_stroke(size))
    return edges | missed


def load_object(path: Path) -> np.ndarray:
    """The pixels of a picture, or of an SVG once it is rendered. An InputError gives only the cause."""
    if path.suffix.lower() == ".svg":
        return render_svg(read_bytes(path, MAX_SVG_BYTES), _SVG_SIDE)
    return load_pixels(path)


def object_ink(pixels: np.ndarray) -> np.ndarray:
    """An object's ink, in which pale lines are as strong as the others, so that shrinking does not lose them.

    Raises:
        InputError: The picture is blank.
    """
    ink = _ink_as_drawn(pixels)
    if max(ink.shape) > 2 * SOURCE:  # A data set's small image stays as it is.
        ink[pale_lines(ink / ink.max())] = ink.max()
    return ink


def split_folders(folder: Path) -> dict[str, Path]:
    """A data set's folders such as train and test, by name in lower case. It is empty if the classes come first."""
    inner = {path.name.lower(): path for path in subfolders_in(folder)}
    is_split = "train" in inner and inner.keys() <= _SPLIT_FOLDERS and bool(subfolders_in(inner["train"]))
    return inner if is_split else {}


def pictures_below(folder: Path) -> list[Path]:
    """The visible pictures and SVGs in a folder and all its subfolders, in the order of their paths."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in OBJECT_SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(map(is_hidden, path.relative_to(folder).parts)))


def _ink_as_drawn(pixels: np.ndarray) -> np.ndarray:
    ink = ink_of(pixels, ground_at_border=True)
    if not ink.any():
        raise InputError("is blank")
    return ink


def _sketch_lines(ink: np.ndarray, pale: np.ndarray, size: int) -> np.ndarray | None:
    """The middles of the strokes and the rims of solid parts. None unless most of the ink is in narrow strokes."""
    marks = _shrunk((ink > INKED) | pale, size)
    brush = _widest_stroke(size)
    solid = dilated(eroded(marks, brush), brush)
    shaded = eroded(fitted(ink, size) > INKED / 2, brush) & ~solid
    inked = marks.sum()
    if marks.mean() > _MOST_INKED or solid.sum() > _MOST_SOLID * inked or shaded.sum() > _MOST_SHADED * inked:
        return None
    strokes = marks & ~dilated(solid, CROSS)
    rims = solid & ~eroded(solid, CROSS)
    return skeleton(strokes) | rims


def _shrunk(mask: np.ndarray, size: int) -> np.ndarray:
    """Fit a boolean picture to a square. A pixel is compared with its neighbours, so that a hairline survives."""
    coverage = fitted(mask.astype(np.float32), size)
    return (coverage > 0) & (coverage >= cv2.dilate(coverage, CROSS) / 2)


def _widest_stroke(size: int) -> np.ndarray:
    return square(int(size * _WIDEST_STROKE) | 1)  # An odd side has a middle pixel.


def _edges(pixels: np.ndarray, size: int) -> np.ndarray:
    grey = rescaled(grey_of(pixels), size / max(pixels.shape[:2]))
    stretched = np.rint((grey - grey.min()) * (255 / (np.ptp(grey) or 1))).astype(np.uint8)
    margins = centring_margins(stretched.shape, size)
    # Repeating the border makes no edge along it. The edges that it makes in the margin are dropped.
    edges = edges_of(np.pad(stretched, margins, "edge"), _PHOTOGRAPH_CANNY)
    return edges & np.pad(np.ones(stretched.shape, bool), margins)
