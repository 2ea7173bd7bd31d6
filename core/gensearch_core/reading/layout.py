"""What surrounds a stimulus in a slide, a figure or a screenshot: plain rectangles, and lines of text."""

import numpy as np

from gensearch_core.constellation import CANVAS, Frame
from gensearch_core.imaging import Boxes, find_marks

_SHADES_TRIED = 4  # Only the commonest greys are tried as a panel's ground.
_SAME_SHADE = 10  # of 255, which allows for the noise of JPEG on a plain ground
_LEAST_GROUND = CANVAS**2 / 16  # pixels of one shade
_SMALLEST_PANEL = CANVAS // 2  # pixels on each side
_LEAST_FILL = 0.6  # of a panel is its ground
_LEAST_EDGE_FILL = 0.4  # of each of its edges too
_MOST_PANELS = 12

_FEWEST_MARKS = 12  # to tell what a dot looks like
_LOWEST_TEXT = 4  # pixels
_HIGHEST_TEXT = 1 / 5  # of the picture


def panels_in(pixels: np.ndarray) -> list[Frame]:
    """Find the rectangles of one plain shade in a picture, the largest first. The whole picture is not among them."""
    with np.errstate(over="ignore"):  # Absurdly large pixels become infinite, and are passed over below.
        grey = np.atleast_3d(pixels)[..., :3].mean(axis=2, dtype=np.float32)
    if not np.isfinite(grey).all() or not np.ptp(grey):
        return []
    shades = np.rint((grey - grey.min()) * (255 / np.ptp(grey))).astype(np.int16)
    counts = np.bincount(shades.ravel(), minlength=256)
    panels: set[Frame] = set()
    for _ in range(_SHADES_TRIED):
        ground = int(counts.argmax())
        if counts[ground] < _LEAST_GROUND:
            break
        counts[max(ground - _SAME_SHADE, 0) : ground + _SAME_SHADE + 1] = 0
        panels.update(_rectangles_in(abs(shades - ground) <= _SAME_SHADE))
    panels.discard(Frame(width=grey.shape[1], height=grey.shape[0]))
    return sorted(panels, key=lambda panel: (-panel.width * panel.height, panel.top, panel.left))[:_MOST_PANELS]


def _rectangles_in(mask: np.ndarray) -> list[Frame]:
    labels, boxes = find_marks(mask)
    is_large = np.minimum(boxes.width, boxes.height) >= _SMALLEST_PANEL
    is_full = boxes.area > _LEAST_FILL * boxes.width * boxes.height
    rectangles = []
    for index in np.flatnonzero(is_large & is_full).tolist():
        inside = labels[boxes.window(index)] == index + 1
        edges = (inside[0], inside[-1], inside[:, 0], inside[:, -1])
        if min(edge.mean() for edge in edges) > _LEAST_EDGE_FILL:
            height, width = inside.shape
            rectangles.append(Frame(width, height, int(boxes.left[index]), int(boxes.top[index])))
    return rectangles


def rows_between_texts(boxes: Boxes, height: int) -> tuple[int, int]:
    """Find a title above a stimulus, or a caption below it, whose small letters could otherwise pass for dots.

    Args:
        boxes: Of all the marks in the picture.
        height: The picture's.

    Returns:
        The first row below any title, and the first row of any caption. Without them, 0 and `height`.
    """
    if boxes.number < _FEWEST_MARKS:
        return 0, height
    # Dots are alike and letters are not, so the commonest shape is a dot's.
    shapes, counts = np.unique(np.column_stack([boxes.width, boxes.height, boxes.area]), axis=0, return_counts=True)
    dot_shape = shapes[counts.argmax()]
    bands = _bands_of(boxes)
    of_dots = [index for index, band in enumerate(bands) if not _is_text(band, dot_shape, height)]
    if not of_dots:
        return 0, height
    titles = bands[: of_dots[0]]
    captions = bands[of_dots[-1] + 1 :]
    top = int(titles[-1].bottom.max()) if titles else 0
    bottom = int(captions[0].top.min()) if captions else height
    return top, bottom


def _bands_of(boxes: Boxes) -> list[Boxes]:
    """Group the marks, from the top down, into bands that have an empty row between them."""
    order = np.argsort(boxes.top, kind="stable")
    lowest_so_far = np.maximum.accumulate(boxes.bottom[order])
    band_starts = np.flatnonzero(boxes.top[order][1:] > lowest_so_far[:-1]) + 1
    return [boxes.select(members) for members in np.split(order, band_starts)]


def _is_text(band: Boxes, dot_shape: np.ndarray, picture_height: int) -> bool:
    """Whether most of a band's marks are unlike a dot, and stand close together."""
    dot_width, dot_height, dot_area = dot_shape
    is_unlike_dot = (
        (abs(band.width - dot_width) > 1 + 0.2 * dot_width)
        | (abs(band.height - dot_height) > 1 + 0.2 * dot_height)
        | (abs(band.area - dot_area) > 3 + 0.5 * dot_area)
    )
    letters = band.select(is_unlike_dot)
    letters = letters.select(np.argsort(letters.left))
    band_height = band.bottom.max() - band.top.min()
    if not _LOWEST_TEXT < band_height < _HIGHEST_TEXT * picture_height or 2 * letters.number < band.number:
        return False
    if letters.number < 3:
        # A word whose letters run together is much larger than two dots that touch.
        return bool(((letters.width > 4 * dot_width) | (letters.height > 3 * dot_height)).any())
    gaps = np.diff(letters.left) - letters.width[:-1]
    return bool(np.median(gaps) < band_height)
