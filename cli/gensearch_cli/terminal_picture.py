"""Draws a candidate over its dots in braille, beside the classes that compete in the pool."""

import time
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import zip_longest

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from gensearch_cli.output import printable
from gensearch_core.constellation import CANVAS, Constellation
from gensearch_core.solution import Candidate, Generation, Solution

# The canvas in characters, each of which is twice as high as it is wide.
COLUMNS = 40
ROWS = 20
# A braille character has four rows of two points. Each point that is raised adds its bit to the blank character's code.
BRAILLE_BLANK = 0x2800
BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])

OUTLINE_STYLE = "bright_cyan"
COVERED_STYLE = "bold yellow"
FAINT_STYLE = "bright_black"
BAR_WIDTH = 16
MOST_CLASSES = 10
LONGEST_CLASS_NAME = 12
FRAME_SECONDS = 0.08  # A search can be quicker than the eye.


def watch(events: Iterable[Generation | Solution], constellation: Constellation, names: tuple[str, ...]) -> Solution:
    """Draw each generation over the last if the output is a terminal, and then print the solution.

    Args:
        events: What `Solver.stream` yields.
        constellation: The stimulus that is being solved.
        names: The names of the model's classes.

    Returns:
        The solution, which is the last event.
    """
    console = Console()
    title = Text(f"{printable(constellation.name)}: {len(constellation.dots)} dots", "bold")

    def frame(candidate: Candidate, generation: Generation, *conclusion: Text) -> Text:
        state = Text(f"generation {generation.number}, {len(candidate.covered)} dots covered")
        shares = [Text("Share of the pool", FAINT_STYLE), *_share_lines(names, generation.class_shares)]
        notes = [title, state, Text(), *shares, Text(), *conclusion]
        return _side_by_side(braille_lines(constellation.dots, candidate), notes)

    screen = Live(console=console, auto_refresh=False, transient=True) if console.is_interactive else None
    with screen or nullcontext():
        drawn_at = 0.0
        for event in events:
            if isinstance(event, Solution):
                solution = event
            elif screen:
                time.sleep(max(0, drawn_at + FRAME_SECONDS - time.monotonic()))
                screen.update(frame(event.best, event), refresh=True)
                drawn_at = time.monotonic()

    last_frame = frame(solution.best, solution.history[-1], *_conclusion(solution))
    console.print(last_frame, end="\n\n", no_wrap=True, overflow="crop")
    return solution


def braille_lines(dots: np.ndarray, candidate: Candidate) -> list[Text]:
    """The canvas as ROWS lines of text: the outline in braille, and a character of its own for each dot."""
    points_down, points_across = BRAILLE_BITS.shape
    is_raised = np.zeros((ROWS * points_down, COLUMNS * points_across), bool)
    point_rows, point_columns = (np.argwhere(candidate.outline) * len(is_raised) // CANVAS).T
    is_raised[point_rows, point_columns] = True
    by_character = is_raised.reshape(ROWS, points_down, COLUMNS, points_across)
    codes = (by_character * BRAILLE_BITS[:, None]).sum(axis=(1, 3))
    cells = [[(chr(BRAILLE_BLANK + code) if code else " ", OUTLINE_STYLE) for code in row] for row in codes]

    # Covered dots come last, so that they show where two dots share a character.
    for x, y in dots:
        cells[y * ROWS // CANVAS][x * COLUMNS // CANVAS] = ("·", FAINT_STYLE)
    for x, y in dots[candidate.covered]:
        cells[y * ROWS // CANVAS][x * COLUMNS // CANVAS] = ("•", COVERED_STYLE)
    return [Text.assemble(*row) for row in cells]


def _conclusion(solution: Solution) -> tuple[Text, Text]:
    belief = "not calibrated" if solution.confidence is None else f"{solution.verdict}, {solution.confidence:.0%} sure"
    answer = Text(f"Answer: {printable(solution.label_name)} ({belief})", f"bold {OUTLINE_STYLE}")
    truth = Text(f"Truth:  {printable(solution.true_name or 'unknown')}", "green" if solution.correct else "red")
    return answer, truth


def _share_lines(class_names: tuple[str, ...], shares: np.ndarray) -> list[Text]:
    """A bar for each of the largest classes. They keep the order of their labels, so that the bars do not jump."""
    largest = np.argsort(-shares, kind="stable")[:MOST_CLASSES]
    labels = np.sort(largest)
    names = [printable(class_names[label])[:LONGEST_CLASS_NAME] for label in labels]
    width = max(map(len, names))
    return [
        Text.assemble(f"{name:>{width}} {share:4.0%} ", ("█" * round(share * BAR_WIDTH), "cyan"))
        for name, share in zip(names, shares[labels].tolist(), strict=True)
    ]


def _side_by_side(left: list[Text], right: list[Text]) -> Text:
    pairs = zip_longest(left, right, fillvalue=Text())
    lines = [Text.assemble(left_line, "  ", right_line) for left_line, right_line in pairs]
    return Text("\n", no_wrap=True, overflow="crop").join(lines)
