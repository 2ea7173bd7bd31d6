"""Searches in motion, side by side."""

import base64
import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gensearch_core.outcome import FOUND, Candidate, Outcome
from gensearch_core.showing.painting import DOUBT, FAINT_TEXT, OUTLINE, PAGE, Colour
from gensearch_core.showing.pictures import heading, panel

# Sizes, in pixels.
SIDE = 324  # of a search's own panel
GAP = 8
CAPTION = 28
RIVAL_SIDE = (SIDE - CAPTION) // 2  # two rows of rivals are as high as one panel

RIVALS = 4
MOST_FRAMES = 100  # of a longer search, so many generations are shown
GENERATION_MILLISECONDS = 300
PAUSE_MILLISECONDS = 1_500  # on the bare dots, and on the answer


class Animation:
    """Searches in motion. It starts with the bare dots, and ends on the answers. A notebook plays it.

    Args:
        solutions: The searches to show side by side. One alone is shown with the best candidates of its rival classes.

    Attributes:
        frames: Its pictures, as Pillow images.
    """

    def __init__(self, solutions: Sequence[Outcome]) -> None:
        longest = max(len(solution.history) for solution in solutions)
        steps = np.linspace(0, longest - 1, min(longest, MOST_FRAMES)).round().astype(int).tolist()
        self.frames = [_frame(solutions, step) for step in (None, *steps, longest)]

    @property
    def gif(self) -> bytes:
        """The content of a GIF file."""
        durations = [PAUSE_MILLISECONDS, *[GENERATION_MILLISECONDS] * (len(self.frames) - 2), PAUSE_MILLISECONDS]
        first, *others = self.frames
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
        return file.getvalue()

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as a GIF.

        Args:
            path: The file to write, which is replaced if it exists.
        """
        Path(path).write_bytes(self.gif)

    def __repr__(self) -> str:
        return f"<Animation of {len(self.frames)} frames>"

    def _repr_html_(self) -> str:
        return f'<img alt="The search in motion" src="data:image/gif;base64,{base64.b64encode(self.gif).decode()}">'


def _frame(solutions: Sequence[Outcome], step: int | None) -> Image.Image:
    """The bare dots if `step` is None, and otherwise that generation, or the answer of a search that has ended."""
    shows_rivals = len(solutions) == 1 and any(generation.alternatives for generation in solutions[0].history)
    width = GAP + len(solutions) * (SIDE + GAP) + shows_rivals * 2 * (RIVAL_SIDE + GAP)
    frame = Image.new("RGB", (width, GAP + SIDE + CAPTION), PAGE)
    for column, solution in enumerate(solutions):
        dots = solution.constellation.places
        corner = (GAP + column * (SIDE + GAP), GAP)
        if step is None:
            _put(frame, corner, panel(dots, None, SIDE), f"{len(dots):,} dots")
        elif step < len(solution.history):
            best = solution.history[step].best
            _put(frame, corner, panel(dots, best, SIDE), f"Generation {step}: {_name(solution, best)}")
        else:
            ink = OUTLINE if solution.verdict in (FOUND, None) else DOUBT
            _put(frame, corner, panel(dots, solution.best, SIDE), heading(solution), ink)
    if shows_rivals and step is not None:
        _put_rivals(frame, solutions[0], step)
    return frame


def _put_rivals(frame: Image.Image, solution: Outcome, step: int) -> None:
    generation = solution.history[min(step, len(solution.history) - 1)]
    shown = generation.best if step < len(solution.history) else solution.best
    rivals = [leader for leader in generation.leaders if leader.label != shown.label]
    for place, rival in enumerate(rivals[:RIVALS]):
        row, column = divmod(place, 2)
        corner = (2 * GAP + SIDE + column * (RIVAL_SIDE + GAP), GAP + row * (RIVAL_SIDE + CAPTION))
        _put(frame, corner, panel(solution.constellation.places, rival, RIVAL_SIDE), f"or {_name(solution, rival)}")


def _put(
    frame: Image.Image, corner: tuple[int, int], picture: Image.Image, words: str, ink: Colour = FAINT_TEXT
) -> None:
    """A picture with a caption below it."""
    frame.paste(picture, corner)
    most_letters = picture.width // 8
    place = (corner[0], corner[1] + picture.height + 5)
    ImageDraw.Draw(frame).text(place, words[:most_letters], ink, ImageFont.load_default(15))


def _name(solution: Outcome, candidate: Candidate) -> str:
    return solution.answer.provenance.class_names[candidate.label]
