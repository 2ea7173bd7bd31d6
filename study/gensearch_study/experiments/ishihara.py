"""Plates in Ishihara's style: a figure that differs from its ground in hue alone. They test no one's colour vision."""

import cv2
import numpy as np
from scipy import ndimage

from gensearch_core.constellation import CANVAS
from gensearch_core.making import thin
from gensearch_study.experiments.design import Condition, Display, Experiment, Source
from gensearch_study.experiments.gratings import enlarged, plain
from gensearch_study.experiments.regions import display_of, edge_of

RADII = (4.0, 3.0, 2.2, 1.5)  # of the discs, in pixels
MOST_LARGEST = 110  # places that are tried for the largest discs; more of them would make the figure coarse
REACH = 9  # pixels around a new disc in which it can limit the room for another
CLEARANCE = 0.3  # pixels between two discs
LIGHTNESS = 58  # the discs' mean L* in CIELAB
SPREAD = 10  # how far their L* varies either way
YELLOW = 30  # their b*
DARKEST_DISC = 25  # an L* between that of the discs and that of the black between them
FINE = 4  # plates are drawn so many times larger, for round discs


def ishihara(source: Source, contrast: int, arm: str) -> Display:
    """Discs of random size and lightness fill a plate. Those on the object are redder and the others greener. One
    control is the same plate in grey, where no one can do better than chance. In the other, the object's discs are
    lighter by as much as they were redder. An observer who groups by colour does as well with either difference."""
    random = source.random()
    mask = enlarged(source.image) > source.image.max() / 3
    discs = packed_discs(random)
    is_on_object = mask[discs[:, 1].astype(int), discs[:, 0].astype(int)]
    offsets = np.where(is_on_object, contrast / 2, -contrast / 2)

    lab_colours = np.zeros((len(discs), 3), np.float32)
    lightness = LIGHTNESS + random.uniform(-SPREAD, SPREAD, len(discs))
    lab_colours[:, 0] = lightness + offsets if arm == "lightness" else lightness
    if arm == "colour":
        lab_colours[:, 1] = offsets
        lab_colours[:, 2] = YELLOW
    picture = _painted(discs, lab_colours)
    return display_of(picture, thin(border_in(picture), source.basis.level), mask)


def packed_discs(random: np.random.Generator) -> np.ndarray:
    """Rows of (x, y, radius), the large ones first. Their layout is made without the object, so it cannot show it."""
    y, x = np.indices((CANVAS, CANVAS))
    room = CANVAS / 2 - 1 - np.hypot(x - CANVAS // 2, y - CANVAS // 2)  # the largest radius that fits at each pixel
    discs = []
    for radius in RADII:
        places = random.permutation(np.argwhere(room >= radius))
        if radius == RADII[0]:
            places = places[:MOST_LARGEST]
        for row, column in places:
            if room[row, column] < radius:
                continue
            discs.append((column, row, radius))
            near = np.s_[max(row - REACH, 0) : row + REACH + 1, max(column - REACH, 0) : column + REACH + 1]
            room[near] = np.minimum(room[near], np.hypot(x[near] - column, y[near] - row) - radius - CLEARANCE)
    return np.array(discs)


def border_in(picture: np.ndarray) -> np.ndarray:
    """Where a plate's two kinds of disc meet, as a boolean canvas. It is found from the picture alone."""
    lab = cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)

    # Fill the black between the discs with the nearest disc's colour, and blur away single discs.
    inside_a_disc = ndimage.binary_erosion(lab[..., 0] > DARKEST_DISC)
    distance, nearest = ndimage.distance_transform_edt(~inside_a_disc, return_indices=True)
    smooth = cv2.GaussianBlur(lab[*nearest], (0, 0), 3)
    on_plate = ndimage.binary_erosion(ndimage.binary_fill_holes(distance < 4), iterations=5)

    # Split whichever of L*, a* and b* varies most, halfway between the ground and the figure, which is the smaller.
    channel = smooth[..., smooth[on_plate].var(axis=0).argmax()]
    ground, figure = np.percentile(channel[on_plate], [20, 98])
    return np.asarray(edge_of(channel > (ground + figure) / 2) & on_plate)


def _painted(discs: np.ndarray, lab_colours: np.ndarray) -> np.ndarray:
    """The plate as RGB uint8."""
    colours = cv2.cvtColor(lab_colours[None], cv2.COLOR_Lab2RGB)[0]
    plate = np.zeros((CANVAS * FINE, CANVAS * FINE, 3), np.float32)
    for (x, y, radius), colour in zip(discs, colours, strict=True):
        centre = (round((x + 0.5) * FINE), round((y + 0.5) * FINE))
        cv2.circle(plate, centre, int(radius * FINE), colour.tolist(), cv2.FILLED)
    shrunk = cv2.resize(plate, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)
    return np.rint(255 * shrunk).astype(np.uint8)


ISHIHARA = Experiment(
    ishihara,
    "Contrast (CIELAB units)",
    (10, 20, 40),
    arms=("colour", "grey", "lightness"),
    limits=(0, 40),
    lesson=Condition(plain, "images"),
    constants=(
        f"The discs' lightness varies by {SPREAD} units either way, and colours are sRGB. GenSearch gets the border "
        "between the picture's two kinds of disc, as dots {level} pixels apart."
    ),
)
