"""The centres of the dots in a picture that shows a stimulus and nothing else.

The standard five-pixel crosses are read exactly, however they overlap. Any other dots go to `blobs.py`.
"""

from collections.abc import Iterator

import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.imaging import CROSS, dilated, eroded, find_marks, rescaled, square
from gensearch_core.reading.blobs import blob_centres, refuse_too_many_dots
from gensearch_core.reading.ink import refuse_countless_marks, sharpest_ink_of

SMALLEST_PICTURE = CANVAS // 2  # pixels on the longer side; below this, neighbouring dots run together

_LARGEST_WORKING_PICTURE = 16 * CANVAS
_SPARSE = 0.001  # of the pixels; with less ink, the dots may be too small to survive shrinking
_NEARLY_FULL = 0.7  # of the strongest ink; the median of the pixels above it is taken as a dot's full ink
_FAINTEST = 0.1  # of full ink
_CLEARLY_INKED = 0.3  # of full ink
_THRESHOLDS = (_FAINTEST, 0.5, 0.4, 0.6, 0.3)  # in the order in which they are tried
_HALO = 9  # canvas pixels across, around a dot, where faint ink is its soft rim
_LARGEST_CLUSTER = 24  # touching places where a cross fits; more than this is a stroke or a solid shape


def centres_in(pixels: np.ndarray) -> np.ndarray:
    """Find the dots of a stimulus.

    Args:
        pixels: Grey, RGB or RGBA, of any depth.

    Returns:
        Each dot's (x, y) in the picture's own pixels, in no special order.

    Raises:
        InputError: The picture is too small, is blank, or shows something other than dots.
    """
    height, width = pixels.shape[:2]
    if max(height, width) < SMALLEST_PICTURE:
        raise InputError(
            f"is {width} x {height} pixels, too small to show dots; the least is {SMALLEST_PICTURE} on the longer side"
        )
    refuse_countless_marks(pixels)
    ink = _normalised_ink(pixels)
    for view, threshold in _views(ink):
        centres = cross_centres(view > threshold)
        if centres is not None:
            may_have_missed_faint_dots = threshold > _FAINTEST
            break
    else:
        view = ink
        centres = blob_centres(ink)
        may_have_missed_faint_dots = True
    if may_have_missed_faint_dots:
        _refuse_faint_dots(ink, len(centres))
    stretch = np.array([width / view.shape[1], height / view.shape[0]])
    return (centres + 0.5) * stretch - 0.5


def cross_centres(mask: np.ndarray) -> np.ndarray | None:
    """Find five-pixel crosses that draw exactly this boolean picture. Where that is ambiguous, few are preferred.

    Returns:
        Their (x, y), or None if the picture is not made of crosses.

    Raises:
        InputError: They are far more than a constellation may have.
    """
    fits = eroded(mask, CROSS)  # A cross that the border cuts fits too.
    if not fits.any() or not np.array_equal(dilated(fits, CROSS), mask):
        return None
    # A larger round dot is a union of crosses too, but they fit at many touching places.
    cluster_sizes = find_marks(fits).boxes.area
    if np.median(cluster_sizes) > 2 or cluster_sizes.max() > _LARGEST_CLUSTER:
        return None
    refuse_too_many_dots(len(cluster_sizes))

    # Close crosses can leave room for one that was never drawn. A real one has a pixel that no other explains.
    explained_once = _count_under_cross(fits) == 1
    centres = fits & dilated(explained_once, CROSS)
    _explain_the_rest(mask, fits, centres)
    return np.argwhere(centres)[:, ::-1]


def _explain_the_rest(mask: np.ndarray, fits: np.ndarray, centres: np.ndarray) -> None:
    """Add to `centres` until they draw all of `mask`, each time the cross that explains most."""
    unexplained = mask & ~dilated(centres, CROSS)
    if not unexplained.any():
        return
    labels, boxes = find_marks(mask)
    for label in np.unique(labels[unexplained]):  # Going a mark at a time keeps each step small.
        window = boxes.window(label - 1)
        while True:
            rest = (labels[window] == label) & ~dilated(centres[window].copy(), CROSS)
            if not rest.any():
                break
            gains = _count_under_cross(rest) * fits[window]
            centres[window].flat[gains.argmax()] = True


def _count_under_cross(mask: np.ndarray) -> np.ndarray:
    """For each pixel, how many of the five under a cross that is centred there are set."""
    padded = np.pad(mask.view(np.uint8), 1)
    return padded[1:-1, 1:-1] + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


def _normalised_ink(pixels: np.ndarray) -> np.ndarray:
    """Ink in which a dot has about 1, and which is shrunk if it is very large."""
    ink = sharpest_ink_of(pixels)
    if max(ink.shape) > _LARGEST_WORKING_PICTURE and (ink > ink.max() / 2).mean() > _SPARSE:
        ink = rescaled(ink, _LARGEST_WORKING_PICTURE / max(ink.shape))
    if not ink.any():
        raise InputError("is blank")
    return ink / np.median(ink[ink > _NEARLY_FULL * ink.max()])


def _refuse_faint_dots(ink: np.ndarray, found: int) -> None:
    """Beside one bright mark, the real dots could otherwise be passed over without a word."""
    small = rescaled(ink, min(1, CANVAS / max(ink.shape)))
    near_clear_mark = dilated(small > _CLEARLY_INKED, square(_HALO))
    faint_dots = eroded(small > _FAINTEST, CROSS) & ~near_clear_mark
    tolerated = 4 + found / 10
    if find_marks(faint_dots).boxes.number > tolerated:
        raise InputError("has marks of very different brightness, so it is unclear which are dots")


def _views(ink: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """The scales and thresholds at which a picture may turn out to be plain crosses."""
    yield ink, _FAINTEST  # A clean stimulus ends here, before any resizing.
    views = [ink]
    if max(ink.shape) > CANVAS:
        small = rescaled(ink, CANVAS / max(ink.shape))
        views += [small, *_undo_repeated_pixels(ink, small.shape)]
    for threshold in _THRESHOLDS:
        for view in views:
            yield view, threshold


def _undo_repeated_pixels(ink: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The picture of this shape that Pillow, or else OpenCV, would have enlarged to `ink` by repeating pixels."""
    by_pillow = []
    by_opencv = []
    for small_side, large_side in zip(shape, ink.shape, strict=True):
        places = np.arange(small_side)
        step = large_side / small_side
        by_pillow.append(((places + 0.5) * step).astype(int))  # It repeats about a pixel's middle.
        by_opencv.append(np.ceil(places * step - 1e-6).astype(int))  # It repeats from a pixel's corner.
    return ink[np.ix_(*by_pillow)], ink[np.ix_(*by_opencv)]
