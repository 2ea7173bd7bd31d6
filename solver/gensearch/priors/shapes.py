"""A library of shapes as a prior. A candidate's genes choose a name and a shape, and mirror, stretch and bend it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch

from gensearch.cues.classes import RULED_OUT, TEMPERATURE, cued_bonuses
from gensearch.cues.tracing import TracedDots, likely_dots
from gensearch.dots.layout import Layout, fine_layout
from gensearch.dots.scene import BARE_BEYOND, Scene, far_pixels
from gensearch.dots.search import Search, own_trace
from gensearch.kernels.outlines.geometry import unpack
from gensearch.kernels.outlines.measurement import Measurement
from gensearch.kernels.polylines import CENTRE, NO_DOT, STEP_BITS, STEPS, LineTargets, measure_lines, placed
from gensearch.pose.genes import FixedPose
from gensearch.priors.batched import BatchedPrior, Guide, Labelled, WarmStart
from gensearch.randomness import Draws
from gensearch.warm_start.shape_matching import Matches, match_shapes, ways_to_lie
from gensearch_core.constellation import CANVAS
from gensearch_core.outline import covered_dots
from gensearch_core.pose import Pose, posed
from gensearch_core.solution import Tracing
from gensearch_core.spec import SearchSpec
from gensearch_models.drawings.library import LARGEST_COORDINATE, ShapeLibrary

# The genes. The first three are whole numbers, and the rest are standard normal.
LABEL, SHAPE, MIRROR, STRETCH, FIRST_BEND = range(5)
LATTICE = 4  # control points on a side. Each has two genes, which pull the shape near it across and down
SHAPE_GENES = FIRST_BEND + 2 * LATTICE**2

STEPS_PER_UNIT = 4.5  # of the library's coordinates. A shape then reaches 71 pixels from its middle, at most
STRETCH_SPREAD = 0.1  # of its width, and against that of its height, for one standard deviation
BEND_SPREAD = 14 * STEPS  # how far a control point moves, for one standard deviation
LARGEST_GENE = 6.0
WEIGHT_BITS = 7  # of a control point's pull along one axis

FITNESS_WEIGHT = 0.1  # a stored shape never fits as a generated digit does, so its fit says less than the cues
LIKENESS_WEIGHT = 50.0  # log-probability, for each unit of the likeness of a name's best shape
SHORTLIST_MARGIN = 10.0  # names whose log-probability is this near the best one's have their shapes compared
LEAST_SHORTLIST = 40
NEXT_SHAPE_COST = 2.0  # of fitness: how much less a name's next best shape deserves a place in the first population

NameChances = Callable[[TracedDots], np.ndarray]  # from a trace to each name's log-probability


@dataclass(frozen=True)
class ShapeGuide(Guide):
    """`matches` has a row for each of the `labels` and `rows`, which say whose and which shape was compared."""

    labels: torch.Tensor
    rows: torch.Tensor
    matches: Matches | None


class ShapePrior(BatchedPrior[ShapeGuide]):
    """It measures its shapes against the dots at the stimulus's own resolution.

    Args:
        library: The shapes.
        class_names: The names to choose among.
        rows: For each name, the rows of the library that may stand for it. Each has at least one.
        name_chances: The cue that weighs the names.
        device: Where shapes are bent and measured.
    """

    genes = SHAPE_GENES
    class_genes = STRETCH
    can_change_class = False
    fitness_weight = FITNESS_WEIGHT

    def __init__(
        self,
        library: ShapeLibrary,
        class_names: tuple[str, ...],
        rows: Sequence[torch.Tensor],
        name_chances: NameChances,
        device: torch.device,
    ) -> None:
        self.class_names = class_names
        self.device = device
        self._library = library
        self._rows = rows
        self._name_chances = name_chances
        self._points = library.points.to(device)
        self._continues = library.continues.to(device)
        self._all_rows = torch.cat(list(rows)).to(device)
        self._row_counts = torch.tensor([len(each) for each in rows]).to(device)

    def layouts(self, searches: Sequence[Search], spec: SearchSpec) -> list[Layout]:
        return [fine_layout(search.sorted_dots, own_trace(search, spec, self.device), spec) for search in searches]

    def guides(self, searches: Sequence[Search], scene: Scene) -> list[ShapeGuide]:
        return [self._guide(layout.fine, scene.spec) for layout in scene.layouts if layout.fine]

    def targets(self, scene: Scene, with_walk: bool) -> LineTargets:
        is_dot = scene.dots[..., :1] >= 0
        dots = torch.where(is_dot, (scene.places * STEPS).round().int(), NO_DOT)
        # Among this much noise most pixels are near some dot, so only the likely ones count.
        chances = scene.padded([layout.fine.found.chances for layout in scene.layouts if layout.fine], np.float32(0))
        squared_reaches = np.square(BARE_BEYOND * scene.radii + 1).astype(np.int64)
        is_bare = unpack(far_pixels(likely_dots(scene.host_dots, chances), squared_reaches))
        return LineTargets(dots, scene.on_device(np.pad(is_bare, ((0, 0), (1, 1), (1, 1)), constant_values=True)))

    def warm_start(
        self, scene: Scene, guides: Sequence[ShapeGuide], bonuses: torch.Tensor | None, pose: FixedPose, count: int
    ) -> WarmStart | None:
        if not scene.spec.warm_start:
            return None
        assert bonuses is not None
        latents = [_best_matches(guide, own, pose, count) for guide, own in zip(guides, bonuses.cpu(), strict=True)]
        comparisons = [len(guide.rows) * ways_to_lie(scene.spec.pose) for guide in guides]
        return WarmStart(torch.stack(latents).to(self.device), np.array(comparisons))

    def fit_random(self, latents: torch.Tensor, draws: Draws, is_allowed: torch.Tensor | None) -> None:
        count = latents.shape[1]
        allowed = torch.arange(len(self.class_names), device=self.device)
        if is_allowed is not None:
            allowed = allowed[is_allowed]
        labels = allowed[draws.below(len(allowed), count)]
        first_rows = self._row_counts.cumsum(0) - self._row_counts
        latents[..., LABEL] = labels
        latents[..., SHAPE] = self._all_rows[first_rows[labels] + draws.words(count) % self._row_counts[labels]]
        latents[..., MIRROR] = torch.where(latents[..., MIRROR] < 0, -1, 1)

    def draw(self, genes: torch.Tensor) -> torch.Tensor:
        """int16 (..., POINTS, 3): x and y in STEPS from the canvas's centre, and 1 if the line runs on from there."""
        rows = genes[..., SHAPE].clamp(0, len(self._library) - 1).long()
        points = self._points[rows]
        free_genes = genes[..., STRETCH:].clamp(-LARGEST_GENE, LARGEST_GENE)

        # A free-form deformation, after Sederberg and Parry. Whole numbers make its sums exact in any order.
        pulls = _pulls(self.device)[points.long() + LARGEST_COORDINATE]
        lattice_pulls = (pulls[..., 0, :, None] * pulls[..., 1, None, :]).flatten(-2)
        moves = (free_genes[..., 1:] * BEND_SPREAD).round().unflatten(-1, (LATTICE**2, 2))
        bends = (lattice_pulls @ moves).mul_(2.0 ** (-2 * WEIGHT_BITS))

        stretch = free_genes[..., 0] * STRETCH_SPREAD
        mirror = torch.where(genes[..., MIRROR] < 0, -1.0, 1.0)
        factors = torch.stack([(1 + stretch) * mirror, 1 - stretch], -1)
        bent = ((points * STEPS_PER_UNIT + bends) * factors[..., None, :]).round_().short()
        continues = torch.nn.functional.pad(self._continues[rows], (0, 1))
        return torch.cat([bent, continues[..., None].short()], -1)

    def draw_and_measure(
        self, genes: torch.Tensor, poses: torch.Tensor | None, targets: LineTargets, spec: SearchSpec
    ) -> tuple[torch.Tensor, Measurement]:
        drawn = self.draw(genes)
        return drawn, measure_lines(placed(drawn[..., :2], poses), drawn[..., :-1, 2].bool(), targets)

    def labels(self, latents: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        return latents[..., LABEL].clamp(0, len(self.class_names) - 1).long()

    def as_shown(self, candidates: Labelled, searches: Sequence[Search]) -> Labelled:
        """With outlines on the canvas. The covered dots are those of these outlines, as for any other result."""
        images = np.zeros((*candidates.labels.shape, CANVAS, CANVAS), np.uint8)
        coverage = np.zeros_like(candidates.coverage)
        for at in np.ndindex(candidates.labels.shape):
            drawn = candidates.images[at]
            cv2.polylines(images[at], _lines(drawn[:, :2] + np.int32(CENTRE), drawn), False, 1, shift=STEP_BITS)
            pose = Pose() if candidates.poses is None else Pose(*candidates.poses[at].tolist())
            coverage[at][covered_dots(posed(images[at].view(bool), pose), searches[at[0]].dots)] = True
        return candidates._replace(images=images.view(bool), coverage=coverage)

    def tracing(self, search: Search, layout: Layout, genes: np.ndarray, pose: np.ndarray | None) -> Tracing:
        assert layout.fine is not None
        drawn = self.draw(torch.tensor(genes[None]).to(self.device))[0].cpu()
        points = placed(drawn[:, :2], None if pose is None else torch.tensor(pose)).numpy() / STEPS
        return Tracing.of(layout.fine.found.chances[search.sorted_indices], _lines(points, drawn.numpy()))

    def _guide(self, traced: TracedDots, spec: SearchSpec) -> ShapeGuide:
        """Weigh the names by the cue, and then the likelier ones by how like the trace their best shapes are."""
        log_chances = self._name_chances(traced)
        opinion = np.exp(log_chances)
        if not spec.warm_start:
            return ShapeGuide(opinion, log_chances, torch.empty(0), torch.empty(0), None)

        labels, rows = self._shortlist(log_chances, spec)
        matches = match_shapes(traced, self._library, rows, spec.pose)
        likeness = torch.full((len(self.class_names),), torch.nan)
        likeness.scatter_reduce_(0, labels, matches.likeness.amax(1), "amax", include_self=False)
        likeness = likeness.nan_to_num(float(likeness.nanmedian()))
        return ShapeGuide(opinion, log_chances + LIKENESS_WEIGHT * likeness.numpy(), labels, rows, matches)

    def _shortlist(self, log_chances: np.ndarray, spec: SearchSpec) -> tuple[torch.Tensor, torch.Tensor]:
        """The labels and rows of the likeliest names' shapes, for no more comparisons than `warm_start` allows."""
        cue = cued_bonuses(spec, self.class_names)
        scores = log_chances if cue is None else np.where(cue > RULED_OUT, log_chances + cue / TEMPERATURE, -np.inf)
        near_best = int((scores > scores.max() - SHORTLIST_MARGIN).sum())
        count = min(max(near_best, LEAST_SHORTLIST), int(np.isfinite(scores).sum()))
        names = np.argsort(-scores, kind="stable")[:count].tolist()

        labels = torch.cat([torch.full((len(self._rows[label]),), label) for label in names])
        rows = torch.cat([self._rows[label] for label in names])
        most = max(spec.warm_start // ways_to_lie(spec.pose), 1)
        return labels[:most], rows[:most]


def _best_matches(guide: ShapeGuide, bonuses: torch.Tensor, pose: FixedPose, count: int) -> torch.Tensor:
    """(count, genes): many names get a place for their best shape, and the likeliest get further places."""
    matches = guide.matches
    assert matches is not None
    # An entry is one shape in one way of lying.
    way_count = matches.likeness.shape[1]
    labels = guide.labels.repeat_interleave(way_count)
    merits = bonuses[labels] - NEXT_SHAPE_COST * _ranks_within_name(matches.likeness.flatten(), labels)
    by_name = labels.argsort(stable=True)
    entries = by_name[merits[by_name].argsort(descending=True, stable=True)]
    entries = entries[torch.arange(count) % len(entries)]  # they repeat if there are too few
    at = (entries // way_count, entries % way_count)

    # The two factors that fit a shape to the trace become its scale, which is their mean, and its stretch.
    across, down = (matches.sizes[at] * STEPS / STEPS_PER_UNIT).unbind(1)
    genes = torch.zeros((count, SHAPE_GENES))
    genes[:, LABEL] = guide.labels[at[0]]
    genes[:, SHAPE] = guide.rows[at[0]]
    genes[:, MIRROR] = matches.mirrors[at]
    genes[:, STRETCH] = (across - down) / (across + down) / STRETCH_SPREAD
    shifts = (matches.middle - CENTRE / STEPS).expand(count, 2)
    return pose.join_genes(genes, torch.column_stack([shifts, (across + down) / 2, matches.turns[at]]))


def _ranks_within_name(likeness: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """For each entry, how many of the same label have a greater likeness."""
    by_likeness = likeness.argsort(descending=True, stable=True)
    sorted_labels, by_name = labels[by_likeness].sort(stable=True)
    ranks = torch.empty_like(labels)
    ranks[by_likeness[by_name]] = torch.arange(len(labels)) - torch.searchsorted(sorted_labels, sorted_labels)
    return ranks


def _lines(points: np.ndarray, drawn: np.ndarray) -> list[np.ndarray]:
    """Points, cut into polylines where what `draw` gave says that the line does not run on."""
    ends = np.flatnonzero(drawn[:-1, 2] == 0) + 1
    return [line for line in np.split(points, ends) if len(line) > 1]


@cache
def _pulls(device: torch.device) -> torch.Tensor:
    """For each coordinate of the library, how strongly each control point along that axis pulls, as whole numbers."""
    along = np.linspace(0, 1, 2 * LARGEST_COORDINATE + 1)[:, None]
    powers = np.arange(LATTICE)
    ways = [math.comb(LATTICE - 1, power) for power in range(LATTICE)]
    bernstein = ways * along**powers * (1 - along) ** (LATTICE - 1 - powers)
    return torch.tensor(np.rint(bernstein * 2**WEIGHT_BITS), dtype=torch.float32).to(device)
