"""What a search gives back. The values are defined in `outcome.py`, and here a Solution learns to show itself."""

from typing import TYPE_CHECKING

from gensearch_core.outcome import (
    AUTO,
    DEFAULT_MODEL,
    FOUND,
    NOISE,
    OPEN,
    SHIPPED_MODELS,
    TRACER,
    UNKNOWN,
    Answer,
    Candidate,
    Candidates,
    Failure,
    Generation,
    Outcome,
    Overlap,
    Provenance,
    Tracing,
    converged_at,
)
from gensearch_core.showing.animation import Animation
from gensearch_core.showing.frames import generations_frame, to_frame
from gensearch_core.showing.pictures import as_png, contact_sheet, solution_picture
from gensearch_core.showing.plots import plot_search

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from PIL.Image import Image

__all__ = [
    "AUTO",
    "DEFAULT_MODEL",
    "FOUND",
    "NOISE",
    "OPEN",
    "SHIPPED_MODELS",
    "TRACER",
    "UNKNOWN",
    "Answer",
    "Candidate",
    "Candidates",
    "Failure",
    "Generation",
    "Outcome",
    "Overlap",
    "Provenance",
    "Solution",
    "Solutions",
    "Tracing",
    "converged_at",
]


class Solution(Outcome):
    """A finished search: what was asked, every generation, and the answer. A notebook shows it as a picture.

    Attributes:
        constellation: The stimulus.
        spec: The settings that the search followed.
        seed: The seed of its random numbers.
        history: Every Generation, from 0.
        answer: All that the search concluded, as an Answer. Its main parts are also properties here.

    Example:
        >>> from gensearch import Solver, samples
        >>> solution = Solver("cpu").solve(samples("mnist")[0], "mnist", generations=3)
        >>> solution.label_name, solution.correct, len(solution.history)
        ('7', True, 4)
        >>> solution.best.outline.shape
        (160, 160)
    """

    def picture(self) -> "Image":
        """The dots, the outline and some generations, as a Pillow image. A notebook shows it by itself."""
        return solution_picture(self).convert("RGB")

    def plot(self) -> "Figure":
        """The best fitness and the classes' shares in each generation, as a Matplotlib figure."""
        return plot_search(self)

    def animate(self) -> Animation:
        """The search in motion, beside its rival classes. A notebook plays it, and `save(path)` writes a GIF."""
        return Animation([self])

    def to_frame(self) -> "pd.DataFrame":
        """A pandas data frame with a row for each generation, with the shares of up to 30 classes."""
        return generations_frame(self)

    def __repr__(self) -> str:
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.0%}"
        verdict = f", {self.verdict}" if self.verdict else ""
        return f"<Solution {self.name!r:.60}: {self.label_name!r:.40}{confidence}{verdict}>"

    def _repr_png_(self) -> bytes:
        return as_png(self.picture())


class Solutions(list[Solution | Failure]):
    """The results of a batch, as a list in the batch's order. Each is a Solution or a Failure."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each result, with the columns of summary.csv."""
        return to_frame(self)

    def __repr__(self) -> str:
        failed = sum(isinstance(result, Failure) for result in self)
        return f"<Solutions: {len(self) - failed:,} solved, {failed:,} failed>"

    def _repr_png_(self) -> bytes | None:
        first = [result for result in self if isinstance(result, Solution)][:4]
        return as_png(contact_sheet(first, min(len(first), 2))) if first else None
