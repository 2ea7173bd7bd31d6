"""A constellation as the product knows it: the centres of its dots, on a square canvas. Images end at the reader."""

import io
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_DOTS

CANVAS = 160  # pixels on a side; x runs right and y down

_CANVAS_CENTRE = (CANVAS - 1) / 2
_LARGEST_MERGING_SCALE = 2  # in a finer file, two dots in one canvas pixel can be told apart by eye
# So many dots that all lie so near the origin were measured in other units, such as degrees or centimetres.
_FEWEST_TO_JUDGE_UNITS = 20
_LEAST_REACH = 10
_PREVIEW_SIDE = 320
_PREVIEW_SMOOTHING = 3  # a preview is drawn this many times too large, and then reduced
_PREVIEW_DOT_RADIUS = 1.3  # canvas pixels


@dataclass(frozen=True)
class Frame:
    """The part of a file that is the stimulus. It is scaled to fit the canvas, and centred on it.

    Attributes:
        width: The stimulus's width, in the file's pixels.
        height: Its height.
        left: Its first column, if it is only a part of the file.
        top: Its first row.
    """

    width: int = CANVAS
    height: int = CANVAS
    left: int = 0
    top: int = 0

    @property
    def scale(self) -> float:
        """File pixels for each canvas pixel."""
        return max(self.width, self.height) / CANVAS

    def to_canvas(self, points: ArrayLike) -> np.ndarray:
        """Convert (x, y) from the file's pixels to the canvas's, without rounding."""
        return (np.asarray(points, float) - self._centre) / self.scale + _CANVAS_CENTRE

    def to_file(self, points: ArrayLike) -> np.ndarray:
        """Convert (x, y) from the canvas's pixels to the file's, without rounding."""
        return (np.asarray(points, float) - _CANVAS_CENTRE) * self.scale + self._centre

    def canvas_pixels(self, points: ArrayLike) -> np.ndarray:
        """The whole canvas pixel, as int32 (x, y), that each of the file's points falls in."""
        return np.floor(self.to_canvas(points) + 0.5).clip(0, CANVAS - 1).astype(np.int32)

    def raster_order(self, points: np.ndarray, preferred: int = 0) -> np.ndarray:
        """Sort a file's points row by row of the canvas, and drop those that coincide.

        Reading and making both use this, so a stimulus that was made is read back with its dots in the same order.

        Args:
            points: (n, 2), as x and y in the file's pixels.
            preferred: Where points share a canvas pixel, one of the first so many is kept before any other.

        Returns:
            The indices of the points that are kept, in order.
        """
        x, y = self.canvas_pixels(points).T
        pixel = y * CANVAS + x
        if self.scale > _LARGEST_MERGING_SCALE:
            _, distinct = np.unique(points[:, ::-1], axis=0, return_index=True)
            return distinct[np.argsort(pixel[distinct], kind="stable")]
        order = np.lexsort((*points.T, np.arange(len(points)) >= preferred))
        _, first_in_pixel = np.unique(pixel[order], return_index=True)
        return order[first_in_pixel]

    @property
    def _centre(self) -> np.ndarray:
        return (np.array([self.width, self.height]) - 1) / 2 + (self.left, self.top)


class FineDots(NamedTuple):
    """What a search is told of a stimulus that is finer than the canvas."""

    places: np.ndarray  # float (dots, 2), on the canvas
    scale: float  # the file's pixels for each of the canvas's


@dataclass(frozen=True, eq=False)
class Constellation:
    """A stimulus, with whatever is known of its truth. A search is given only its dots.

    Attributes:
        name: What results call it.
        dots: Any list of (x, y) from 0 to 159. They are rounded to whole pixels, and keep their order.
        frame: Where the stimulus lies in the file that it came from.
        true_label: The number of the true class.
        true_dots: The indices of the dots that came from the object's outline.
        true_name: The name of the true class, in the words of the set that it came from.
        points: The same dots in the pixels of a file that is finer than the canvas, as float32 (dots, 2).
        level: The difficulty that its folder states, such as "11".

    Raises:
        InputError: There are no dots or too many, one is off the canvas, or they are fractions of it and not pixels.

    Example:
        >>> Constellation("corners", [(10, 10), (149.6, 10), (80, 150)]).dots.tolist()
        [[10, 10], [150, 10], [80, 150]]
    """

    name: str
    dots: np.ndarray
    frame: Frame = Frame()
    true_label: int | None = None
    true_dots: np.ndarray | None = None
    true_name: str | None = None
    points: np.ndarray | None = None
    level: str | None = None

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "dots", _checked_dots(self.dots))
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if self.true_dots is not None:
            indices = np.asarray(self.true_dots)
            if not np.isin(indices, np.arange(len(self.dots))).all():
                raise InputError(f"{self.name}: true_dots must be indices of dots, from 0 to {len(self.dots) - 1}")
            object.__setattr__(self, "true_dots", np.unique(indices).astype(np.int32))
        if self.points is not None:
            points = np.asarray(self.points, np.float32)
            # After `dataclasses.replace` has changed the dots, the old points no longer describe them.
            are_same = points.shape == self.dots.shape and (abs(self.frame.to_canvas(points) - self.dots) <= 1).all()
            object.__setattr__(self, "points", points if are_same else None)

    @property
    def file_dots(self) -> np.ndarray:
        """The dots in the file's own pixels."""
        if self.points is None:
            return self.frame.to_file(self.dots)
        return self.points.astype(float)

    @property
    def places(self) -> np.ndarray:
        """The dots on the canvas, as exactly as they are known."""
        if self.points is None:
            return self.dots
        return self.frame.to_canvas(self.points)

    @property
    def fine(self) -> FineDots | None:
        """The dots between whole canvas pixels, or None if the file is no finer than the canvas."""
        if self.points is None:
            return None
        return FineDots(self.places, self.frame.scale)

    def __repr__(self) -> str:
        return f"<Constellation {self.name!r:.60}: {len(self.dots):,} dots>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        side = _PREVIEW_SIDE * _PREVIEW_SMOOTHING
        picture = Image.new("L", (side, side))
        pen = ImageDraw.Draw(picture)
        for centre in (self.places + 0.5) * side / CANVAS:
            pen.circle(centre.tolist(), _PREVIEW_DOT_RADIUS * side / CANVAS, fill=255)
        file = io.BytesIO()
        picture.reduce(_PREVIEW_SMOOTHING).save(file, "PNG")
        return file.getvalue()


def refuse_other_units(points: np.ndarray) -> None:
    """Refuse coordinates that run from 0 to 1, or to little more, which rounding would pile up in a corner.

    Every Constellation passes this test, whichever way it came in. Whole numbers always pass, so that any stored
    result can be opened.

    Raises:
        InputError: Its message gives only the cause.
    """
    if (points == np.rint(points)).all():
        return
    reach = np.ceil(abs(points).max())
    if reach <= 1 or (reach <= _LEAST_REACH and len(points) >= _FEWEST_TO_JUDGE_UNITS):
        raise InputError(f"has no coordinate above {reach:g}; x and y must be canvas pixels, from 0 to {CANVAS - 1}")


def _checked_dots(dots: ArrayLike) -> np.ndarray:
    try:
        points = np.asarray(dots, float)
    except (TypeError, ValueError):
        raise InputError("dots must be a list of (x, y) numbers") from None
    if points.size == 0:
        raise InputError("has no dots")
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"dots must be a list of (x, y) numbers, got shape {points.shape}")
    if len(points) > MAX_DOTS:
        raise InputError(f"has {len(points):,} dots; the limit is {MAX_DOTS:,}")
    refuse_other_units(points)
    pixels = np.rint(points)
    on_canvas = ((pixels >= 0) & (pixels < CANVAS)).all(axis=1)
    if not on_canvas.all():
        x, y = pixels[on_canvas.argmin()]
        raise InputError(f"the dot at ({x:g}, {y:g}) is off the canvas, which runs from 0 to {CANVAS - 1}")
    return pixels.astype(np.int32)
