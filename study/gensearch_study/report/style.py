"""What the figures share: their size, colours and Matplotlib settings, and how they become SVG."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 8.5  # inches
COLOURS = {"people": "#d55e00", "model": "#0072b2", "control": "#8a8f98"}  # safe for colour-blind readers
RC: dict = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a $ in a user's text must stay a $
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "gensearch",  # the same figure gives the same bytes
}


@dataclass(frozen=True)
class FinishedFigure:
    """A figure as the report shows it."""

    name: str  # of its file
    title: str
    caption: str
    svg: bytes
    tables: tuple[str, ...] = ()  # the names of those that hold its numbers


def as_svg(figure: Figure) -> bytes:
    """The figure's SVG, with no date in it."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
    return file.getvalue()


def plot_estimates(
    axes: Axes, x: np.ndarray, rows: pd.DataFrame, colour: str, label: str = "", joined: bool = False
) -> None:
    """Draw each row's `value` as a point, with a bar from its `low` to its `high`."""
    axes.vlines(x, rows.low, rows.high, colour, linewidth=1.4, alpha=0.7)
    axes.plot(x, rows.value, "o-" if joined else "o", color=colour, markersize=4.5, label=label)
