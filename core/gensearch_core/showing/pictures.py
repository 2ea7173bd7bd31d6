"""A picture of a solution: the dots, the outline found in them, and a strip of the generations that led there."""

import cmath
import io
import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo

from gensearch_core.constellation import CANVAS
from gensearch_core.outcome import FOUND, NOISE, UNKNOWN, Candidate, Generation, Outcome
from gensearch_core.outline import outline_of
from gensearch_core.pose import USUAL_POSE, Pose
from gensearch_core.showing.painting import (
    COVERED_DOT,
    DOT,
    DOUBT,
    FAINT_TEXT,
    OTHER_DOT,
    OUTLINE,
    PAGE,
    SHADES,
    SKY,
    SUBPIXELS,
    Brush,
    as_image,
    filled,
    stamp,
    write,
)

STRIP = 6  # generations shown

# Sizes, in pixels.
MARGIN = 16
GAP = 8
THUMBNAIL = 108
HEADER = 64
CAPTION = 38
PANEL = (STRIP * (THUMBNAIL + GAP)) // 2 - GAP
SIZE = (2 * (MARGIN + PANEL) + GAP, HEADER + PANEL + GAP + THUMBNAIL + CAPTION + GAP)
DOT_RADIUS = 1.3  # canvas pixels
FEW_DOTS = 150  # more than these are drawn smaller
THIN_LINE = Brush(1.5, 0.9, 0.05)  # for marks that lie a pixel apart
SMALL_OUTLINE = Brush(1.05, 0.85, 0.05)
VERDICTS: dict[str | None, str] = {FOUND: "Found: {}", UNKNOWN: "Unknown (perhaps {})", NOISE: "Noise (forced: {})"}

Outlines = dict[bytes, np.ndarray]  # the pixels of those already found, since a leader often leads for generations


def solution_picture(solution: Outcome) -> Image.Image:
    """One solution's page, with a palette."""
    return as_image(_page(solution))


def heading(solution: Outcome) -> str:
    """The answer with its verdict, in a few words."""
    return VERDICTS.get(solution.verdict, "{}").format(solution.label_name)


def contact_sheet(solutions: Sequence[Outcome], columns: int = 2) -> Image.Image:
    """Several solutions' pictures as one."""
    sheet = filled((SIZE[1] * math.ceil(len(solutions) / columns), SIZE[0] * columns), PAGE)
    for index, solution in enumerate(solutions):
        row, column = divmod(index, columns)
        _paste(sheet, _page(solution), column * SIZE[0], row * SIZE[1])
    return as_image(sheet)


def panel(dots: np.ndarray, candidate: Candidate | None, size: int, lines: Sequence[ArrayLike] = ()) -> Image.Image:
    """The canvas at `size` pixels: the dots alone, or a candidate's outline with the dots that it covers lit.

    `lines` are the same outline as polylines, which can be drawn more finely.
    """
    return as_image(_panels(dots, [candidate] if candidate else [], size, {}, lines)[0]).convert("RGB")


def milestones(history: Sequence[Generation]) -> list[Generation]:
    """Up to STRIP generations from the first to the last, closer together early on, when most changes."""
    count = min(STRIP, len(history))
    return [history[step + round((step / max(count - 1, 1)) ** 2 * (len(history) - count))] for step in range(count)]


def as_png(picture: Image.Image, **notes: str) -> bytes:
    """The content of a PNG file, with any notes as its text chunks."""
    file = io.BytesIO()
    chunks = PngInfo()
    for name, text in notes.items():
        chunks.add_text(name, text)
    picture.save(file, "PNG", compress_level=1 if picture.mode == "P" else 3, pnginfo=chunks)
    return file.getvalue()


def drawn_lines(lines: Sequence[ArrayLike], size: int, width: float) -> Image.Image:
    """Polylines on the canvas, as a smooth mask of `size` pixels."""
    mask = Image.new("L", (size * SUBPIXELS,) * 2)
    for line in lines:
        points = (np.asarray(line) + 0.5) * mask.width / CANVAS
        ImageDraw.Draw(mask).line(points.ravel().tolist(), 255, round(width * SUBPIXELS), "curve")
    return mask.reduce(SUBPIXELS)


def _page(solution: Outcome) -> np.ndarray:
    page = filled(SIZE[::-1], PAGE)
    outlines: Outlines = {}
    _add_stimulus(page, solution)
    _add_answer(page, solution, outlines)
    _add_generations(page, solution, outlines)
    return page


def _add_stimulus(page: np.ndarray, solution: Outcome) -> None:
    dots = solution.constellation.places
    truth = f", true class: {solution.true_name}" if solution.true_name else ""
    write(page, (MARGIN, 12), solution.name, 22, PANEL)
    write(page, (MARGIN, 40), f"{len(dots)} dots{truth}", 14, PANEL, FAINT_TEXT)
    _paste(page, _panels(dots, [], PANEL, {})[0], MARGIN, HEADER)


def _add_answer(page: np.ndarray, solution: Outcome, outlines: Outlines) -> None:
    left = MARGIN + PANEL + GAP
    best = solution.best
    write(page, (left, 12), heading(solution), 22, PANEL, DOUBT if solution.verdict in (UNKNOWN, NOISE) else OUTLINE)
    confidence = "not calibrated" if solution.confidence is None else f"confidence {solution.confidence:.0%}"
    figures = f"{confidence}, {len(best.covered)} dots covered, evidence {solution.evidence:.1f}"
    write(page, (left, 40), figures, 14, PANEL, FAINT_TEXT)
    lines = solution.answer.tracing.lines if solution.answer.tracing else ()
    _paste(page, _panels(solution.constellation.places, [best], PANEL, outlines, lines)[0], left, HEADER)
    write(page, (left + GAP, HEADER + PANEL - 22), best.pose.in_words(), 13, PANEL - GAP, FAINT_TEXT)


def _add_generations(page: np.ndarray, solution: Outcome, outlines: Outlines) -> None:
    top = HEADER + PANEL + GAP
    names = solution.answer.provenance.class_names
    shown = milestones(solution.history)
    thumbnails = _panels(solution.constellation.places, [each.best for each in shown], THUMBNAIL, outlines)
    for column, (generation, thumbnail) in enumerate(zip(shown, thumbnails, strict=True)):
        left = MARGIN + column * (THUMBNAIL + GAP)
        _paste(page, thumbnail, left, top)
        write(page, (left, top + THUMBNAIL + 4), names[generation.best.label], 14, THUMBNAIL)
        write(page, (left, top + THUMBNAIL + 22), f"generation {generation.number}", 12, THUMBNAIL, FAINT_TEXT)


def _paste(page: np.ndarray, part: np.ndarray, left: int, top: int) -> None:
    page[top : top + part.shape[0], left : left + part.shape[1]] = part


def _panels(
    dots: np.ndarray, candidates: list[Candidate], size: int, outlines: Outlines, lines: Sequence[ArrayLike] = ()
) -> np.ndarray:
    """A panel for each candidate, or one of the dots alone. They lie in one column, so each ink takes one pass."""
    scale = size / CANVAS
    dot_brush = _dot_brush(len(dots), scale)
    outline_brush = _outline_brush(candidates, scale, has_lines=bool(lines))

    # Lay out the column. Each panel has a border, which takes the marks that spill over its edge.
    border = max(dot_brush.reach, outline_brush.reach) + math.ceil(scale)
    side = size + 2 * border
    count = max(len(candidates), 1)
    column = filled((count * side, side), SKY)
    panels = column.reshape(count, side, side)[:, border:-border, border:-border]
    middles = complex(side / 2, side / 2) + side * 1j * np.arange(count)
    dot_places = _from_middle(dots) * scale + middles[:, None]
    if not candidates:
        stamp(column, dot_places[0], dot_brush, DOT)
        return panels

    # Paint from the back to the front: the shapes, their outlines, and then the dots.
    for row, candidate in enumerate(candidates):
        if candidate.image.dtype != bool:
            panels[row] = _shape(candidate, size)

    points = [_along(lines, 1 / scale)] if lines else [_outline_points(each, outlines) for each in candidates]
    outline_places = np.concatenate(points) * scale + middles.repeat([len(each) for each in points])
    stamp(column, outline_places, outline_brush, OUTLINE)

    is_covered = np.zeros((count, len(dots)), bool)
    for row, candidate in enumerate(candidates):
        is_covered[row, candidate.covered] = True
    stamp(column, dot_places[~is_covered], dot_brush, OTHER_DOT)
    stamp(column, dot_places[is_covered], dot_brush, COVERED_DOT)
    return panels


def _dot_brush(dot_count: int, scale: float) -> Brush:
    """Crowded dots are drawn smaller, but a small panel alone does not shrink their radius below a pixel."""
    radius = DOT_RADIUS * min(1, math.sqrt(FEW_DOTS / dot_count))
    return Brush(round(max(radius * scale, min(radius, 1)), 1))


def _outline_brush(candidates: list[Candidate], scale: float, has_lines: bool) -> Brush:
    if has_lines:
        return THIN_LINE
    if not candidates or scale <= 1:
        return SMALL_OUTLINE
    # A larger pose spreads the outline's pixels apart, so each must count for more.
    return Brush(1.45 * scale, 1.5 * round(candidates[0].pose.scale, 1), 0.75)


def _from_middle(points: ArrayLike) -> np.ndarray:
    """(x, y) on the canvas as x + iy from its middle, where a pose is one product and one sum."""
    return (np.array(points, float, order="C") - (CANVAS - 1) / 2).reshape(-1).view(complex)


@cache
def _canvas_points() -> np.ndarray:
    return _from_middle(np.argwhere(np.ones((CANVAS, CANVAS)))[:, ::-1])


def _on_canvas(points: np.ndarray) -> np.ndarray:
    return np.compress((abs(points.real) <= CANVAS / 2) & (abs(points.imag) <= CANVAS / 2), points)


def _along(lines: Sequence[ArrayLike], spacing: float) -> np.ndarray:
    """Evenly spaced points on polylines."""
    corners = [_from_middle(line) for line in lines]
    starts = np.concatenate([each[:-1] for each in corners])
    ends = np.concatenate([each[1:] for each in corners])
    lengths = abs(ends - starts)
    distances_to_ends = np.cumsum(lengths)
    distances = np.arange(spacing / 2, lengths.sum(), spacing)
    segments = np.searchsorted(distances_to_ends[:-1], distances)
    shares_to_go = (distances_to_ends[segments] - distances) / lengths[segments].clip(1e-9)
    return _on_canvas(ends[segments] + (starts - ends)[segments] * shares_to_go)


def _outline_points(candidate: Candidate, outlines: Outlines) -> np.ndarray:
    """The outline's pixels, in the candidate's pose."""
    image = candidate.image
    pose = candidate.pose
    key = image.tobytes()
    if key not in outlines:
        line = image if image.dtype == bool else outline_of(image, candidate.canny)
        outlines[key] = _canvas_points().compress(line.ravel())
    if pose == USUAL_POSE:
        return outlines[key]
    return _on_canvas(outlines[key] * cmath.rect(pose.scale, math.radians(pose.turn)) + complex(pose.x, pose.y))


def _shape(candidate: Candidate, size: int) -> np.ndarray:
    """The candidate's image in its pose, as shades. It is so faint that a large one is worked out at half its size."""
    is_halved = size > CANVAS and size % 2 == 0
    side = size // 2 if is_halved else size
    levels = candidate.image * np.float32(SHADES / 255) + np.float32(0.5)
    smoothing = cv2.INTER_AREA if len(levels) > side else cv2.INTER_LINEAR
    shades = cv2.resize(levels, (side, side), interpolation=smoothing).astype(np.uint8)
    if candidate.pose != USUAL_POSE:
        shades = _in_pose(shades, candidate.pose)
    if not is_halved:
        return shades
    doubled_across = (shades * np.uint16(0x101)).view(np.uint8)  # Times 0x101, a byte becomes that byte twice.
    return doubled_across.repeat(2, axis=0)


def _in_pose(pixels: np.ndarray, pose: Pose) -> np.ndarray:
    """Move a square picture of the canvas. Pillow asks where each new pixel comes from, so the pose is inverted."""
    side = len(pixels)
    middle = complex(side / 2, side / 2)
    inverse = cmath.rect(1 / pose.scale, -math.radians(pose.turn))
    origin = middle - inverse * (middle + complex(pose.x, pose.y) * side / CANVAS)
    matrix = (inverse.real, -inverse.imag, origin.real, inverse.imag, inverse.real, origin.imag)
    return np.asarray(Image.fromarray(pixels).transform((side, side), Image.Transform.AFFINE, matrix))
