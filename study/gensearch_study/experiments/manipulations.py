"""The experiments. Each is one function, and its docstring says in the report what was changed and why."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.making import LEVEL, LEVEL_RANGE, MAX_NOISE, thin
from gensearch_study.experiments.design import NO_DOTS, Condition, Display, Experiment, Manipulation, Source, Value
from gensearch_study.experiments.gratings import grating, line_ends, plain
from gensearch_study.experiments.ishihara import ISHIHARA
from gensearch_study.experiments.kanizsa import KANIZSA
from gensearch_study.experiments.photo_gratings import PHOTO_GRATINGS
from gensearch_study.experiments.placing import Canvas, on_canvas, steps, without

EXPERIMENTS: dict[str, Experiment] = {}  # those on a data set's outlines

CENTRE = ((CANVAS - 1) / 2, (CANVAS - 1) / 2)
FRAGMENT_DOTS = 4
LINE_DOTS = 6
LINE_TRIES = 10_000  # random places for a line of distractors, before the canvas counts as full
BEND_REACH = 8  # pixels of outline around a dot, on which its bend is measured
CUE_DISTANCE = 76  # pixels from the centre to the sides of the square on which the planted dot lies
CUE_CLEARING = 10  # pixels without noise around each of its places


def experiment(quantity: str, values: Sequence[Value], **options: Any) -> Callable[[Manipulation], Manipulation]:
    """A decorator that adds a manipulation to EXPERIMENTS. Its arguments are the other fields of Experiment."""

    def listed(manipulation: Manipulation) -> Manipulation:
        EXPERIMENTS[manipulation.__name__] = Experiment(manipulation, quantity, values, **options)
        return manipulation

    return listed


def all_experiments() -> dict[str, Experiment]:
    """Every experiment that the command offers, by name."""
    return EXPERIMENTS | {each.name: each for each in (KANIZSA, ISHIHARA, PHOTO_GRATINGS)}


def experiment_named(name: str, values: Sequence[str] | None = None) -> Experiment:
    """One of our experiments.

    Args:
        name: As `gensearch study experiment` takes it, such as "rotation".
        values: Those to try in place of its own, as text.

    Returns:
        Its design, for `prepared`.

    Raises:
        InputError: If there is no such experiment, or a value is not allowed.
    """
    found = all_experiments().get(name.replace("-", "_"))
    if found is None:
        raise InputError(f"experiment: must be one of {', '.join(all_experiments())}, got {name!r:.40}")
    return found.with_values(values) if values else found


def ordinary(level: int = LEVEL) -> Condition:
    """Constellations as the paper makes them."""
    return Condition(spacing, level)


@experiment("Dot spacing (pixels)", (9, 11, 13, 15, 17), limits=LEVEL_RANGE)
def spacing(source: Source, level: int) -> Display:
    """The object's dots lie farther apart, in the same noise. Does accuracy fall smoothly, or peak at one level?"""
    return Display(thin(source.outline, level), source.noise())


@experiment("Noise rate", (0.0, 0.002, 0.004, 0.008), limits=(0, MAX_NOISE))
def noise(source: Source, rate: float) -> Display:
    """More noise dots surround the same object. Does accuracy fall smoothly, or peak at one rate?"""
    return Display(source.dots(), source.noise(rate))


@experiment("Side of a cell (pixels)", (1, 5, 10, 20), limits=(1, CANVAS))
def shuffle(source: Source, side: int) -> Display:
    """Every dot moves to a random place in its own cell of a grid, which keeps the local density and loses the line.
    An observer who uses only the dots' statistics loses little."""
    true, others = _object_and_noise(source)
    dots = np.vstack([true, others])
    canvas = Canvas()
    random = source.random()
    cell_corners = dots // side * side
    for corner in np.unique(cell_corners, axis=0):
        inside = (cell_corners == corner).all(axis=1)
        dots[inside] = canvas.scatter(inside.sum(), random, corner, side)
    return Display(dots[: len(true)], dots[len(true) :])


def shortcut(source: Source, place: str) -> Display:
    """One dot near the edge gives the class away, as it did throughout the ResNet's training. In the test it is kept
    there, or moved to a place of no meaning, or to that of another class. Only a shortcut is hurt by that."""
    # The even places belong to the classes, and the odd ones between them mean nothing.
    angles = np.pi * np.arange(2 * source.classes) / source.classes
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    places = np.rint(CENTRE + CUE_DISTANCE * directions / np.abs(directions).max(axis=1, keepdims=True)).astype(int)

    true, others = _object_and_noise(source)
    distance_to_a_place = np.linalg.norm(others[:, None] - places, axis=2).min(axis=1)
    others = others[distance_to_a_place > CUE_CLEARING]

    classes_onward = int(source.random().integers(1, source.classes))
    offset = {"kept": 0, "neutral": 2 * classes_onward + 1, "misleading": 2 * classes_onward}[place]
    planted = places[(2 * source.label + offset) % len(places)]
    return Display(without(true, places), np.vstack([others, planted]))


# This one cannot be decorated, because its lesson names the function itself.
experiment("The planted dot", ("kept", "neutral", "misleading"), lesson=Condition(shortcut, "kept"))(shortcut)


@experiment("Distance moved (pixels)", (2, 5, 10), arms=("fragments", "jitter"), limits=(0, 40))
def scramble(source: Source, distance: int, arm: str) -> Display:
    """The object's dots all move by one distance: in fragments of four that keep their shape, or each in its own
    direction. An observer who knows parts, and not how they are arranged, does better with fragments."""
    true, others = _object_and_noise(source)
    canvas = Canvas(others)
    random = source.random()
    groups = fragments(true) if arm == "fragments" else list(true[:, None])
    moved = []
    for group in groups:
        moves = random.permutation(steps(distance))
        moved.append(canvas.place(group + move for move in moves))
    return Display(np.vstack(moved), others)


@experiment("Share of the object's dots deleted", (0.15, 0.3, 0.45), arms=("corners", "straights"), limits=(0, 0.9))
def deletion(source: Source, share: float, arm: str) -> Display:
    """Dots are deleted where the outline bends most, or as many where it is straightest. For people, corners count
    for more."""
    true, others = _object_and_noise(source)
    bend = bends(source.outline, true)
    first_to_go = np.argsort(-bend if arm == "corners" else bend, kind="stable")
    kept = first_to_go[int(share * len(true)) :]
    return Display(true[kept], others)


@experiment("Rotation (degrees)", (0, 15, 30, 60, 90), limits=(-180, 180))
def rotation(source: Source, degrees: int) -> Display:
    """The outline turns about the centre, either way, before it is thinned to dots. Is the observer invariant?"""
    direction = source.random().choice([-1, 1])
    return _warped(source, cv2.getRotationMatrix2D(CENTRE, float(degrees * direction), 1))


@experiment("Size", (0.6, 0.8, 1.0, 1.15), limits=(0.2, 1.5))
def scale(source: Source, factor: float) -> Display:
    """The outline shrinks or grows about the centre, and the dots keep their spacing. Is the observer invariant?"""
    return _warped(source, cv2.getRotationMatrix2D(CENTRE, 0, factor))


@experiment("Shift (pixels)", (0, 6, 12, 24), limits=(0, 80))
def shift(source: Source, distance: int) -> Display:
    """The outline moves in a random direction, of those that keep most of it on the canvas. Is the observer
    invariant?"""
    moves = source.random().permutation(steps(distance))
    points_kept = on_canvas(_points_of(source.outline) + moves[:, None]).sum(axis=1)
    move = moves[points_kept.argmax()]
    return _warped(source, np.column_stack([np.eye(2), move]))


@experiment("Distractors added", (12, 24, 48), arms=("lines", "random"), limits=(0, 300))
def distractors(source: Source, count: int, arm: str) -> Display:
    """More distractors come in straight lines of six, spaced as the object's dots are, or as many at random. Lines
    cost more to an observer who groups dots by good continuation."""
    true, others = _object_and_noise(source)
    canvas = Canvas(true, others)
    random = source.random()
    if arm == "random":
        return Display(true, np.vstack([others, canvas.scatter(count, random)]))

    def random_line(length: int) -> np.ndarray:
        start = random.integers(CANVAS, size=2)
        step = random.choice(steps(source.basis.level + 1))
        return start + np.outer(range(length), step)

    lines = []
    for placed in range(0, count, LINE_DOTS):
        length = min(LINE_DOTS, count - placed)
        lines.append(canvas.place(random_line(length) for _ in range(LINE_TRIES)))
    return Display(true, np.vstack([others, *lines]))


@experiment("Dot spacing (pixels)", (11, 17), arms=("object", "noise"), limits=LEVEL_RANGE, detection=True)
def detection(source: Source, level: int, arm: str) -> Display:
    """Half of the trials show an object. The others have just as many dots, all of them noise. Does the observer see
    things that are not there?"""
    true = thin(source.outline, level)
    others = without(source.noise(), true)
    if arm == "object":
        return Display(true, others)
    more_noise = Canvas(others).scatter(len(true), source.random())
    return Display(NO_DOTS, np.vstack([others, more_noise]))


@experiment(
    "Period (pixels)",
    (4, 8, 12, 16),
    arms=("horizontal", "vertical"),
    limits=(4, 40),
    lesson=Condition(plain, "images"),
    # Left to itself, the search mistakes the period for the dots' spacing, and the tracer has never seen the
    # ends of lines. These were chosen on training digits.
    search={"level": 20, "noise": 0.0001, "tracer": "off"},
    constants="The lines' width in pixels is {line_width}, and there is no noise.",
)
def gratings(source: Source, period: int, arm: str) -> Display:
    """Lines fill the canvas, and those inside the shape are half a period out of step. People see a contour that is
    not drawn. GenSearch takes the lines' ends as its dots; every other observer gets the picture."""
    phase = int(source.random().integers(period))
    picture = grating(source.image, period, source.basis.line_width, arm == "vertical", phase)
    return Display(line_ends(picture), picture=picture)


def fragments(dots: np.ndarray) -> list[np.ndarray]:
    """Split the dots into groups. Each is the first dot that is still free, with its nearest free neighbours."""
    groups = []
    while len(dots):
        order = np.argsort(np.hypot(*(dots - dots[0]).T), kind="stable")
        groups.append(dots[order[:FRAGMENT_DOTS]])
        dots = dots[np.sort(order[FRAGMENT_DOTS:])]
    return groups


def bends(outline: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """How far the outline around each dot is from a straight line: the lesser of its two variances, over their sum."""
    points = _points_of(outline)
    variances = np.empty((len(dots), 2))  # along the two principal axes, the lesser first
    for row, dot in enumerate(dots):
        near = points[np.hypot(*(points - dot).T) <= BEND_REACH]
        variances[row] = np.linalg.eigvalsh(np.cov(near.T, bias=True))
    return np.asarray(variances[:, 0] / variances.sum(axis=1).clip(1e-9))


def _object_and_noise(source: Source) -> tuple[np.ndarray, np.ndarray]:
    """The object's dots, and the noise without a dot that fell on one of them."""
    true = source.dots()
    return true, without(source.noise(), true)


def _warped(source: Source, matrix: np.ndarray) -> Display:
    """The stimulus of the outline after a 2 x 3 affine matrix has moved it."""
    points = np.rint(_points_of(source.outline) @ matrix[:, :2].T + matrix[:, 2]).astype(int)
    x, y = points[on_canvas(points)].T
    outline = np.zeros_like(source.outline)
    outline[y, x] = True
    return Display(thin(outline, source.basis.level), source.noise())


def _points_of(outline: np.ndarray) -> np.ndarray:
    """A boolean canvas's pixels, as rows of (x, y)."""
    return np.argwhere(outline)[:, ::-1]
