"""From a picture to a constellation: its dots on the canvas and, if it is finer than that, in its own pixels too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.reading.centres import centres_in
from gensearch_core.reading.crops import Crop, cut, frame_of
from gensearch_core.reading.locating import locate_stimulus

_FARTHEST_MATCH = 2  # canvas pixels, from a recorded true dot to the dot that was read
_MATCHED_AT_ONCE = 100  # true dots; all the distances between 5,000 and 5,000 dots would fill the memory


class Recorded(NamedTuple):
    """What a set records of one of its stimuli."""

    label: int | None = None
    name: str | None = None
    dots: np.ndarray | None = None  # the true dots' places on the canvas
    points: np.ndarray | None = None  # the same in the file's pixels, which is more exact


NOTHING_RECORDED = Recorded()


def constellation_in(
    pixels: np.ndarray, name: str, crop: Crop | None = None, recorded: Recorded = NOTHING_RECORDED
) -> Constellation:
    """Read the constellation that a picture shows.

    Args:
        pixels: Grey, RGB or RGBA, of any depth.
        name: What to call the constellation.
        crop: Where the stimulus lies in the picture. Without it, the stimulus is looked for.
        recorded: Its truth.

    Raises:
        InputError: It shows no constellation. The message gives only the cause.
    """
    if crop is None and recorded.points is not None:
        # GenSearch drew this picture, so all of it is the stimulus.
        crop = (0, 0, pixels.shape[1], pixels.shape[0])
    if crop is None:
        points, frame = locate_stimulus(pixels)
    else:
        frame = frame_of(crop)
        points = centres_in(cut(pixels, frame)) + np.array([frame.left, frame.top])
    return constellation_of(name, points[frame.raster_order(points)], frame, recorded)


def constellation_of(
    name: str, points: np.ndarray, frame: Frame, recorded: Recorded = NOTHING_RECORDED
) -> Constellation:
    """Build a constellation from its dots in a file's pixels, which keep their order.

    Raises:
        InputError: It has no dots or too many, or lacks a recorded true dot. The message gives only the cause.
    """
    try:
        item = Constellation(
            name,
            frame.canvas_pixels(points),
            frame,
            true_label=recorded.label,
            true_name=recorded.name,
            points=points if frame.scale > 1 else None,
        )
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{name}: ")) from None
    if recorded.points is not None:
        return replace(item, true_dots=indices_near(frame.to_canvas(points), frame.to_canvas(recorded.points)))
    if recorded.dots is not None:
        return replace(item, true_dots=indices_near(item.dots, recorded.dots))
    return item


def indices_near(dots: np.ndarray, true_places: np.ndarray, source: str = "that are recorded for it") -> np.ndarray:
    """Find the dot that lies on or next to each true place.

    Args:
        dots: (n, 2), on the canvas.
        true_places: (m, 2), on the canvas.
        source: Where the true places come from, for the message.

    Returns:
        An index into `dots` for each true place.

    Raises:
        InputError: One of the places has no dot.
    """
    indices = []
    for places in np.array_split(true_places.astype(float), len(true_places) // _MATCHED_AT_ONCE + 1):
        squared_gaps = (places[:, :1] - dots[:, 0]) ** 2 + (places[:, 1:] - dots[:, 1]) ** 2
        if (squared_gaps.min(axis=1) > _FARTHEST_MATCH**2).any():
            raise InputError(f"does not show the true dots {source}")
        indices.append(squared_gaps.argmin(axis=1))
    return np.concatenate(indices)
