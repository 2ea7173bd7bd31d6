"""Smooth marks and text in an array of palette indices. Only the pixels that a mark touches are worked on."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

PAGE = (22, 25, 35)
SKY = (6, 8, 14)
TEXT = (236, 239, 245)
FAINT_TEXT = (148, 156, 176)
OUTLINE = (64, 208, 255)
SHAPE = (20, 44, 74)
DOUBT = (255, 150, 120)
DOT = (245, 245, 245)
COVERED_DOT = (255, 200, 64)
OTHER_DOT = (128, 134, 152)

SHADES = 12  # the palette's first entries run from SKY, at 0, to SHAPE, at this index
OPAQUE = 8  # opacities run from 0 to this
SUBPIXELS = 4  # places for a mark's centre, along each side of a pixel
FAINTEST_MARK = 0.02  # A pixel that a mark covers less than this is left alone.
LONGEST_TEXT = 80  # characters
ELLIPSIS = "..."
FINE = 64  # steps of each opacity, while marks are added up
# The palette has a ramp from each of these backgrounds to each ink that is painted on it.
INKS_ON = {
    PAGE: (TEXT, FAINT_TEXT, OUTLINE, DOUBT),
    SKY: (OUTLINE, DOT, COVERED_DOT, OTHER_DOT),
    SHAPE: (OUTLINE, COVERED_DOT, OTHER_DOT),
    OUTLINE: (COVERED_DOT, OTHER_DOT),
}


def _palette() -> np.ndarray:
    ramps = [np.linspace(ground, ink, OPAQUE + 1) for ground, inks in INKS_ON.items() for ink in inks]
    colours = np.rint(np.vstack([np.linspace(SKY, SHAPE, SHADES + 1), *ramps])).astype(int)
    return np.array(list(dict.fromkeys(map(tuple, colours.tolist()))), np.uint8)


PALETTE = _palette()
_OPACITIES = (np.arange(OPAQUE * FINE + 1) // FINE).astype(np.uint8)

# glibc hands freed memory back to the system until it has once freed a larger block. Taking it back for every picture
# doubled a picture's time.
np.empty(8 << 20, np.uint8)


def filled(shape: tuple[int, ...], colour: Colour) -> np.ndarray:
    """An array of this shape that holds the palette's nearest entry to a colour."""
    return np.full(shape, _blends(colour)[-1], np.uint8)


def as_image(pixels: np.ndarray) -> Image.Image:
    """An array of palette indices as a Pillow image."""
    image = Image.fromarray(pixels)
    image.putpalette(PALETTE.tobytes())
    return image


def paint(pixels: np.ndarray, places: np.ndarray, opacities: np.ndarray, ink: Colour) -> None:
    """Blend an ink into some pixels.

    Args:
        pixels: Palette indices, which must be contiguous. They are changed in place.
        places: Indices into the flattened pixels.
        opacities: For each place, from 0 to OPAQUE.
        ink: The colour.
    """
    flat = pixels.reshape(-1)
    flat[places] = _blends(ink).take(flat.take(places) + opacities * np.uint16(len(PALETTE)))


@cache
def _blends(ink: Colour) -> np.ndarray:
    """For each opacity of the ink in turn, the entry that is nearest to each entry under it."""
    mixes = np.linspace(PALETTE, ink, OPAQUE + 1, dtype=np.float32).reshape(-1, 3)
    distances = sum((mixes[:, channel, None] - PALETTE[:, channel]) ** 2 for channel in range(3))
    return np.argmin(distances, axis=1).astype(np.uint8)


class Brush(NamedTuple):
    """A round mark. Marks that overlap add up, so a row of soft ones makes a line."""

    radius: float  # pixels
    strength: float | None = None  # the opacity, from 0 to 1, at the middle of a soft mark; None makes a solid disc
    threshold: float = 0.0  # taken off the sum, which sharpens a line's edge

    @property
    def reach(self) -> int:
        """How many pixels a mark may spread from its centre's pixel."""
        return math.ceil(self.radius) + 1


def stamp(pixels: np.ndarray, points: np.ndarray, brush: Brush, ink: Colour) -> None:
    """Paint a mark at each point.

    Args:
        pixels: Palette indices. They are changed in place.
        points: Complex x + iy, measured from the corner of the first pixel. Each must lie at least the brush's reach
            from every edge.
        brush: The shape of a mark.
        ink: Its colour.
    """
    width = pixels.shape[1]
    steps, weights = _footprints(brush, width)

    # Find the pixels that each mark touches, from the pixel and the subpixel of its centre.
    x, y = (points.view(float) * SUBPIXELS + 0.5).astype(np.intp).reshape(-1, 2).T
    whole_x = x // SUBPIXELS
    whole_y = y // SUBPIXELS
    fractions = (y - whole_y * SUBPIXELS) * SUBPIXELS + (x - whole_x * SUBPIXELS)
    places = steps.take(fractions, axis=1)
    places += whole_y * width + whole_x

    # Add the marks up. Only the touched sums are set, with half a step for rounding, less the threshold.
    places = places.ravel()
    sums = np.empty(pixels.size, np.int32)
    sums[places] = round((0.5 - brush.threshold * OPAQUE) * FINE)
    np.add.at(sums, places, weights.take(fractions, axis=1).ravel())
    paint(pixels, places, _OPACITIES.take(sums.take(places), mode="clip"), ink)


@lru_cache(256)
def _footprints(brush: Brush, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A column for each subpixel that a mark may lie on: the steps to the pixels that it touches, and how much."""
    rows, columns = np.mgrid[-brush.reach : brush.reach + 1, -brush.reach : brush.reach + 1].reshape(2, -1)
    down, right = np.mgrid[:SUBPIXELS, :SUBPIXELS].reshape(2, -1, 1) / SUBPIXELS
    distances = np.hypot(columns + 0.5 - right, rows + 0.5 - down)
    if brush.strength is None:
        weights = (brush.radius + 0.5 - distances).clip(0, 1)
    else:
        weights = brush.strength * (1 - (distances / brush.radius) ** 2).clip(0) ** 2
    touched = np.argsort(-weights, kind="stable")[:, : (weights > FAINTEST_MARK).sum(axis=1).max()]
    amounts = (OPAQUE * FINE * np.take_along_axis(weights, touched, 1)).astype(np.int32)
    return (rows * width + columns)[touched].T.copy(), amounts.T.copy()


def write(pixels: np.ndarray, at: tuple[int, int], text: str, size: int, room: int, ink: Colour = TEXT) -> None:
    """Paint one line of text, cut short to fit.

    Args:
        pixels: Palette indices. They are changed in place.
        at: The x and y of the line's top left corner.
        text: Characters that cannot be printed are left out.
        size: Of the font, in pixels.
        room: The most pixels that the line may be wide.
        ink: Its colour.
    """
    if shown := "".join(filter(str.isprintable, text[:LONGEST_TEXT])):
        steps, opacities = _line(shown, size, room, pixels.shape[1])
        paint(pixels, steps + (at[1] * pixels.shape[1] + at[0]), opacities, ink)


class _Glyph(NamedTuple):
    """One character: the steps from its corner to its pixels, their opacities, and how far it moves the pen."""

    steps: np.ndarray
    opacities: np.ndarray
    advance: float


@lru_cache(256)
def _line(text: str, size: int, room: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    steps, opacities, advances = zip(*(_glyph(character, size, width) for character in text), strict=True)
    if sum(advances) > room:
        return _line(text[: -len(ELLIPSIS) - 1] + ELLIPSIS, size, room, width)
    starts = np.rint(np.cumsum((0, *advances[:-1]))).astype(np.intp)
    return np.concatenate(steps) + starts.repeat(list(map(len, steps))), np.concatenate(opacities)


@lru_cache(4_096)
def _glyph(character: str, size: int, width: int) -> _Glyph:
    mask = Image.new("L", (3 * size, 2 * size))
    ImageDraw.Draw(mask).text((size, 0), character, 255, _font(size))
    opacities = np.rint(np.asarray(mask) * (OPAQUE / 255)).astype(np.uint8)
    rows, columns = np.nonzero(opacities)
    return _Glyph(rows * width + columns - size, opacities[rows, columns], _font(size).getlength(character))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
