"""A cohort's dots, on its device."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from gensearch.dots.layout import Layout
from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.outlines.geometry import WORDS
from gensearch_core.constellation import CANVAS
from gensearch_core.spec import SearchSpec
from gensearch_models.tracer.spacing import LINK_WIDTH, RIM

BARE_BEYOND = 0.7  # of the thinning radius: a true outline is seldom this far from every dot
EXTRA_GAP = 3  # pixels: along an outline, dots lie on average this much further apart than the level


@dataclass(frozen=True)
class Scene:
    """What a fitness knows of the dots. Every array and tensor has one row for each search.

    Attributes:
        layouts: For each search, its `dots`, and the estimated `level`, `noise` and `chances`.
        spec: The settings.
        device: Where the tensors are.
        width: Every list of dots is padded to this many.
    """

    layouts: list[Layout]
    spec: SearchSpec
    device: torch.device
    width: int
    _columns: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def dots(self) -> torch.Tensor:
        """int32 (searches, width, 2): x and y on the canvas, in raster order, and padded with -1."""
        return self.on_device(self.host_dots)

    def tensor(self, value_of: Callable[[Layout], np.typing.ArrayLike]) -> torch.Tensor:
        """Make a tensor on the device from one value for each search.

        Args:
            value_of: Takes a search's layout, and gives a number or an array.

        Returns:
            The values, stacked along a first axis of searches.
        """
        return self.on_device(np.array([value_of(layout) for layout in self.layouts]))

    @cached_property
    def host_dots(self) -> np.ndarray:
        """`dots`, on the host."""
        return self.padded([layout.dots for layout in self.layouts], np.int32(-1))

    @cached_property
    def places(self) -> torch.Tensor:
        """`dots`, or in a search at the stimulus's own resolution their exact places as floats."""
        exact = [layout.fine.places for layout in self.layouts if layout.fine]
        return self.on_device(self.padded(exact, np.float64(-1))) if exact else self.dots

    @cached_property
    def counts(self) -> np.ndarray:
        """Of each search's dots."""
        return np.array([len(layout.dots) for layout in self.layouts])

    @cached_property
    def chances(self) -> np.ndarray:
        """For each dot, that it is the object's. They are all 0 without the tracer."""
        chances = [layout.trace.chances for layout in self.layouts if layout.trace]
        return self.padded(chances, np.float32(0)) if chances else np.zeros((len(self.layouts), self.width), np.float32)

    @cached_property
    def radii(self) -> np.ndarray:
        """Of the disc that thinning clears around a dot, in canvas pixels."""
        return (self.column("level") + RIM) / self.column("zoom")

    @cached_property
    def link_radii(self) -> np.ndarray:
        """Two dots are linked if their distance is between `radii` and these."""
        return self.radii + LINK_WIDTH / self.column("zoom")

    @cached_property
    def dots_per_pixel(self) -> np.ndarray:
        """Along an outline."""
        return self.column("zoom") / (self.column("level") + EXTRA_GAP)

    @cached_property
    def bare(self) -> np.ndarray:
        """Bit planes of the pixels that are far from every dot."""
        return far_pixels(self.host_dots, np.square(BARE_BEYOND * self.radii).astype(np.int64))

    def of_searches(self, rows: Iterable[int]) -> "Scene":
        """A scene of only these searches, padded as this one is."""
        return replace(self, layouts=[self.layouts[row] for row in rows])

    def column(self, name: str) -> np.ndarray:
        """One attribute of the layouts."""
        if name not in self._columns:
            self._columns[name] = np.array([getattr(layout, name) for layout in self.layouts])
        return self._columns[name]

    def padded(self, values: Sequence[np.ndarray], filling: np.generic) -> np.ndarray:
        """One table from each search's values for its dots. It has the type of the filling."""
        table = np.full((len(values), self.width, *values[0].shape[1:]), filling)
        table[np.arange(self.width) < self.counts[:, None]] = np.concatenate(values)
        return table

    def on_device(self, array: np.ndarray) -> torch.Tensor:
        """An array as a tensor on the scene's device."""
        return torch.from_numpy(array).to(self.device)


def squared_gaps(dots: torch.Tensor) -> torch.Tensor:
    """(searches, dots, dots), between every two dots."""
    across, down = ((axis[:, :, None] - axis[:, None]).square_() for axis in dots.unbind(2))
    return across.add_(down)


@cpu_kernel
def far_pixels(dots: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Bit planes of the pixels whose squared distance to every dot exceeds the search's. A dot at -1 is none."""
    planes = np.full((len(dots), CANVAS, WORDS), -1, np.int32)
    for search in range(len(dots)):
        # The disc around each dot is cleared two rows at a time: the one `down` below it, and the one as far above.
        for down in range(int(np.sqrt(squares[search])) + 1):
            across = int(np.sqrt(squares[search] - down * down))
            for dot in range(dots.shape[1]):
                x = dots[search, dot, 0]
                y = dots[search, dot, 1]
                left = max(x - across, 0)
                right = min(x + across + 1, CANVAS) if x >= 0 else 0
                for word in range(left >> 5, (right + 31) >> 5):
                    kept = ~((1 << min(right - 32 * word, 32)) - (1 << max(left - 32 * word, 0)))
                    if y >= down:
                        planes[search, y - down, word] &= kept
                    if y + down < CANVAS:
                        planes[search, y + down, word] &= kept
    return planes


def nearest_dots(dots: np.ndarray, reach: int) -> np.ndarray:
    """For each pixel, the nearest dot if it is closer than `reach`, or else -1. A tie goes to the first dot."""
    offsets = np.argwhere(np.ones((2 * reach - 1,) * 2)) - (reach - 1)
    squares = (offsets**2).sum(axis=1)
    is_within = squares < reach**2
    x, y = (dots[:, None] + offsets[is_within] + reach).transpose(2, 0, 1)
    # A rank has the squared distance in its high bits and the dot's number in its low 16, so the least rank wins.
    ranks = np.full((CANVAS + 2 * reach,) * 2, np.iinfo(np.int32).max, np.int32)
    np.minimum.at(ranks, (y, x), squares[is_within] << 16 | np.arange(len(dots))[:, None])
    return ranks[reach:-reach, reach:-reach].astype(np.int16)
