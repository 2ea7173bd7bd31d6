"""Finds dots of any size and softness.

A blob is a connected patch of ink. Most blobs are one dot, and their mean is the template of a dot in this picture.
A larger blob is then explained as several copies of the template.
"""

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.imaging import Marks, dilated, find_marks, rescaled, square
from gensearch_core.limits import MAX_DOTS
from gensearch_core.reading.crops import ASK_FOR_CROP
from gensearch_core.reading.ink import INKED

Place = tuple[int, int]  # x and y

# The picture is rescaled until a dot is this wide, unless that would enlarge it beyond the largest side.
_WORKING_DOT_WIDTH = 7
_LARGEST_WORKING_SIDE = 8 * CANVAS
_TEMPLATE_RADIUS = 7
_PADDING = 2 * _TEMPLATE_RADIUS

_TYPICAL_QUANTILE = 0.4  # of the blobs' sizes. It lies below the median, since dots that touch make blobs larger.
_LONE = 1.3  # A blob with less ink than this many dots is one dot.
_LARGEST_BLOB = 25  # dots
_SPECK_MASS = 0.3  # of a dot's ink; a blob below this and the next is compression noise
_SPECK_PEAK = 0.6
_LEAST_GAIN = 0.15  # A further dot must explain this share of the template's energy.
_SETTLING_ROUNDS = 4

# How dots are told from a photograph, lines or text.
_MOST_INKED = 0.4  # of the picture
_SHADED = 0.15  # of full ink
_MOST_SHADED = 0.15  # of the picture, beyond the soft rims of the marks
_WIDEST_DOT = 12  # canvas pixels
_LEAST_FILL = 0.42  # of the square around a mark. A disc fills 0.79 of it, and a cross 0.56.
_MOST_UNLIKE = 0.2  # Lone dots differ from their template by less than this share of its energy.
_LEAST_CENTRE = 0.7  # of the template's peak. Many letters are hollow.
_CROSS_AREA = 5

_NOT_DOTS = "is not a constellation: it shows {}, not dots on a plain ground; if it holds one, " + ASK_FOR_CROP
_PHOTOGRAPH = _NOT_DOTS.format("a photograph, a margin or solid shapes")
_LINES = _NOT_DOTS.format("lines, text or shapes")


def blob_centres(ink: np.ndarray) -> np.ndarray:
    """Find the dots in a picture.

    Args:
        ink: About 1 in the middle of a dot.

    Returns:
        Each dot's (x, y), in the pixels of `ink`.

    Raises:
        InputError: The picture shows something other than dots, or far too many.
    """
    # Bring the dots to the working size.
    factor = min(_WORKING_DOT_WIDTH / _dot_width(ink), max(1, _LARGEST_WORKING_SIDE / max(ink.shape)))
    working = rescaled(ink, factor)
    stretch = np.divide(ink.shape, working.shape)[::-1]
    working = np.pad(working, _PADDING)

    # Cut out each blob, and weigh it.
    blobs = find_marks(working > INKED)
    if not blobs.boxes.number:
        raise InputError(_PHOTOGRAPH)
    patches = [_patch(working, blobs, index) for index in range(blobs.boxes.number)]
    centroids = np.array([_centroid(patch) for patch in patches])
    masses = np.array([patch.sum() for patch in patches])
    dots_of_ink = masses / np.quantile(masses, _TYPICAL_QUANTILE, method="lower")
    if dots_of_ink.max() > _LARGEST_BLOB:
        raise InputError(_LINES)
    refuse_too_many_dots(round(dots_of_ink.sum()))

    # Learn a dot from the blobs that are one, and explain the others by it.
    lone = np.flatnonzero((dots_of_ink < _LONE) & (dots_of_ink > 1 / _LONE))
    template = _template([patches[index] for index in lone], centroids[lone])
    corners = np.column_stack([blobs.boxes.left, blobs.boxes.top]) - _TEMPLATE_RADIUS - _PADDING
    centres = []
    for patch, size, centroid, corner in zip(patches, dots_of_ink, centroids, corners, strict=True):
        if size < _SPECK_MASS and patch.max() < _SPECK_PEAK:
            continue
        in_patch = centroid[None] if size < _LONE else _split(patch, template)
        centres.append(in_patch + corner)
    return (np.concatenate(centres) + 0.5) * stretch - 0.5


def refuse_too_many_dots(estimate: int) -> None:
    """Raise an InputError if a rough count of the dots is so far past the limit that an exact one is not needed."""
    if estimate > 1.5 * MAX_DOTS:
        raise InputError(f"has about {estimate:,} dots; the limit is {MAX_DOTS:,}")


def _dot_width(ink: np.ndarray) -> float:
    """A typical dot's diameter. This refuses a picture whose marks are not small, compact and on a plain ground."""
    inked = ink > INKED
    inked_share = inked.mean()
    if inked_share > _MOST_INKED or (ink > _SHADED).mean() > _MOST_SHADED + 2 * inked_share:
        raise InputError(_PHOTOGRAPH)
    boxes = find_marks(inked).boxes
    refuse_too_many_dots(boxes.number)

    widest = _WIDEST_DOT * max(*ink.shape, CANVAS) / CANVAS
    typical_area = np.quantile(boxes.area, _TYPICAL_QUANTILE, method="lower")
    if boxes.length.max() > 3 * widest or typical_area > widest**2:
        raise InputError(_PHOTOGRAPH if inked_share > _MOST_SHADED else _LINES)
    if np.median(boxes.area / boxes.length**2) < _LEAST_FILL:
        raise InputError(_LINES)
    if max(ink.shape) < CANVAS and typical_area <= _CROSS_AREA and _has_lost_rows(ink, boxes.area):
        raise InputError("was shrunk without smoothing, which erases some dots; use the original or a smooth resize")
    return float(2 * np.sqrt(typical_area / np.pi))


def _has_lost_rows(ink: np.ndarray, areas: np.ndarray) -> bool:
    """Dropping rows and columns leaves a picture of only two shades, whose many dots are no longer of one size."""
    share_of_usual_size = np.bincount(areas).max() / len(areas)
    return len(areas) >= 20 and share_of_usual_size < 0.85 and bool(np.isin(ink, (0, 1)).all())


def _patch(ink: np.ndarray, blobs: Marks, index: int) -> np.ndarray:
    """One blob with its soft rim and without its neighbours, with room around it for the template."""
    window = blobs.boxes.window(index, margin=_TEMPLATE_RADIUS)
    return ink[window] * dilated(blobs.labels[window] == index + 1, square(3))


def _centroid(patch: np.ndarray) -> tuple[float, float]:
    x = np.average(np.arange(patch.shape[1]), weights=patch.sum(axis=0, dtype=float))
    y = np.average(np.arange(patch.shape[0]), weights=patch.sum(axis=1, dtype=float))
    return x, y


def _template(patches: list[np.ndarray], centroids: np.ndarray) -> np.ndarray:
    """The mean of some lone dots. This refuses letters, which differ from each other and are often hollow."""
    size = (2 * _TEMPLATE_RADIUS + 1,) * 2
    centred = np.array(
        [cv2.getRectSubPix(patch, size, centroid) for patch, centroid in zip(patches, centroids.tolist(), strict=True)]
    )
    template: np.ndarray = centred.mean(axis=0)
    unlikeness = np.median(((centred - template) ** 2).sum(axis=(1, 2))) / (template**2).sum()
    is_hollow = template[_TEMPLATE_RADIUS, _TEMPLATE_RADIUS] < _LEAST_CENTRE * template.max()
    if unlikeness > _MOST_UNLIKE or is_hollow:
        raise InputError(_LINES)
    return template


def _split(patch: np.ndarray, template: np.ndarray) -> np.ndarray:
    """The (x, y) of the dots in one blob. Dots are added for as long as each explains enough of it."""
    template = np.minimum(template, 1)
    blob = np.minimum(patch, 1)
    least_gain = _LEAST_GAIN * (template**2).sum()
    places: list[Place] = []
    error = np.inf
    for _ in range(2 * _LARGEST_BLOB):
        trial = _settled([*places, _best_further_place(places, blob, template)], blob, template)
        trial_error = ((blob - _painted(trial, blob, template)) ** 2).sum()
        if error - trial_error < least_gain:
            break
        places = trial
        error = trial_error
    return np.array(places, float)


def _settled(places: list[Place], blob: np.ndarray, template: np.ndarray) -> list[Place]:
    """Move each dot in turn to its best place beside the others, until none moves."""
    places = list(places)
    for _ in range(_SETTLING_ROUNDS):
        before = list(places)
        for index in range(len(places)):
            others = places[:index] + places[index + 1 :]
            places[index] = _best_further_place(others, blob, template)
        if places == before:
            break
    return places


def _best_further_place(places: list[Place], blob: np.ndarray, template: np.ndarray) -> Place:
    """Where one more dot lowers the squared error most."""
    painted = _painted(places, blob, template)
    room = 1 - painted
    # A dot adds room * template. Expanding the square of (blob - painted - room * template) gives these two terms.
    agreement = cv2.matchTemplate(2 * (blob - painted) * room, template, cv2.TM_CCORR)
    added_energy = cv2.matchTemplate(room**2, template**2, cv2.TM_CCORR)
    gains = agreement - added_energy
    top, left = divmod(int(gains.argmax()), gains.shape[1])
    return left + _TEMPLATE_RADIUS, top + _TEMPLATE_RADIUS


def _painted(places: list[Place], blob: np.ndarray, template: np.ndarray) -> np.ndarray:
    """The ink of dots at these places. Each covers its share of what the others left clear, as paint does."""
    clear = np.ones_like(blob)
    reach = _TEMPLATE_RADIUS
    for x, y in places:
        clear[y - reach : y + reach + 1, x - reach : x + reach + 1] *= 1 - template
    return 1 - clear
