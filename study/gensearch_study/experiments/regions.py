"""Between regions and their edges, for the experiments whose stimuli are pictures."""

import cv2
import numpy as np
from scipy import ndimage

from gensearch_core.making import thin
from gensearch_study.experiments.design import Display

NEAR = 3  # pixels from a region's edge within which a dot is the object's
GAP = 8  # a drawing's gaps of up to twice so many pixels are closed
CANNY_THRESHOLDS = (50, 120)


def edge_of(region: np.ndarray) -> np.ndarray:
    """A region's outermost pixels. The canvas's own border is no edge."""
    return np.asarray(region & ~ndimage.binary_erosion(region, border_value=1))


def edge_dots(picture: np.ndarray, level: int) -> np.ndarray:
    """The edges of a grey or RGB picture, as dots `level` pixels apart."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    edges = cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1), *CANNY_THRESHOLDS) > 0
    return thin(edges, level)


def display_of(picture: np.ndarray, dots: np.ndarray, mask: np.ndarray) -> Display:
    """A picture as a stimulus. The `dots` must come from the picture alone; the mask says which count as true."""
    if not len(dots):
        dots = np.zeros((1, 2), int)  # a blank picture is still a trial, and a constellation needs a dot
    distance_to_edge = ndimage.distance_transform_edt(~edge_of(mask))
    is_true = distance_to_edge[dots[:, 1], dots[:, 0]] <= NEAR
    return Display(dots[is_true], dots[~is_true], picture, mask)


def enclosed(line: np.ndarray) -> np.ndarray:
    """The region that a drawing goes round, with the line itself."""
    if not line.any():
        return line
    # Thicken the line until its gaps close, fill it, and shrink the result by as much again.
    margin = GAP + 1
    thickened = ndimage.distance_transform_edt(~np.pad(line, margin)) <= GAP
    filled = ndimage.binary_fill_holes(thickened)
    region = ndimage.distance_transform_edt(filled) > GAP
    return np.asarray(region[margin:-margin, margin:-margin])


def region_iou(line: np.ndarray, mask: np.ndarray) -> float:
    """The IOU of what a drawing encloses with a mask. Since the drawing is filled, so are the mask's holes."""
    drawn = enclosed(line)
    true = ndimage.binary_fill_holes(mask)
    return float((drawn & true).sum() / (drawn | true).sum())
