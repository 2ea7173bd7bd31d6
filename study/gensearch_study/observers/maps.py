"""A model's outline or heat map, under the stimulus that it answered."""

import cv2
import numpy as np

from gensearch_core.making import CROSS
from gensearch_core.showing.painting import OUTLINE

HOTTEST = 200  # of the colour map's 255 steps; its last are so pale that white dots would vanish


def overlaid(picture: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The stimulus over what a model found in it, as RGB uint8.

    Args:
        picture: The stimulus, as grey or RGB uint8.
        found: A boolean canvas, which is an outline, or a canvas from 0 to 1, which is a heat map.
    """
    if found.dtype == bool:
        thickened = cv2.dilate(found.astype(np.uint8), CROSS)
        background = thickened[..., None] * np.array(OUTLINE, np.uint8)
    else:
        as_bgr = cv2.applyColorMap((HOTTEST * found).astype(np.uint8), cv2.COLORMAP_INFERNO)
        background = as_bgr[..., ::-1]
    if picture.ndim == 3:
        picture = picture // 2  # at full brightness, its colours would hide the line
    square = np.atleast_3d(picture)[:, : len(found)]
    return np.asarray(np.maximum(background, square))
