"""What the figures share."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = {"people": "#d55e00", "model": "#0072b2", "control": "#8a8f98"}  # safe for colour-blind readers
RC: dict = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a $ in an id is a $
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "gensearch",
}


@dataclass(frozen=True)
class Plate:
    """A finished figure, and the names of the tables behind it."""

    name: str
    title: str
    caption: str
    svg: bytes
    tables: tuple[str, ...]


def as_svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
    return file.getvalue()


def short(text: object, length: int = 22) -> str:
    """Users' text, fit for an axis and for XML."""
    shown = "".join(filter(str.isprintable, str(text)))
    return shown if len(shown) <= length else f"{shown[: length - 1]}…"


def points(axes: Axes, x: np.ndarray, rows: pd.DataFrame, colour: str, label: str = "", line: str = "") -> None:
    """Values with their intervals."""
    axes.vlines(x, rows.low, rows.high, colour, linewidth=1.4, alpha=0.7)
    axes.plot(x, rows.value, f"o{line}", color=colour, markersize=4.5, label=label)
