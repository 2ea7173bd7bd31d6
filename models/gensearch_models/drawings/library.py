"""Many drawings with their classes, in the compact form in which they are stored and searched."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import safetensors.torch
import torch

from gensearch_models.drawings.shapes import Shapes
from gensearch_models.shipped_files import SHIPPED_FOLDER, read_shipped

EVERYDAY_FILE = SHIPPED_FOLDER / "open" / "shapes.safetensors"
LARGEST_COORDINATE = 127


@dataclass(frozen=True, eq=False)
class ShapeLibrary:
    """Each tensor has a row for each drawing.

    Attributes:
        points: int8 (drawings, POINTS, 2), around their mean, and as large as fits.
        continues: bool (drawings, POINTS - 1): whether the pen stays down to the next point.
        labels: int16 (drawings,).
    """

    points: torch.Tensor
    continues: torch.Tensor
    labels: torch.Tensor

    @classmethod
    def of(cls, shapes: Shapes, labels: torch.Tensor) -> "ShapeLibrary":
        """Centre, scale and round shapes of any size."""
        points = shapes.points - shapes.points.mean(1, keepdim=True)
        reach = points.abs().amax((1, 2), keepdim=True).clamp(min=1e-6)
        return cls((points * LARGEST_COORDINATE / reach).round().to(torch.int8), shapes.continues, labels.short())

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, torch.Tensor]) -> "ShapeLibrary":
        """The reverse of `tensors`. Any other entries are left alone."""
        return cls(tensors["points"], tensors["continues"], tensors["labels"])

    def tensors(self) -> dict[str, torch.Tensor]:
        """What a file holds of it."""
        return {"points": self.points, "continues": self.continues, "labels": self.labels}

    def __len__(self) -> int:
        return len(self.labels)

    def shapes(self, rows: torch.Tensor) -> Shapes:
        """The drawings in these rows."""
        return Shapes(self.points[rows].float(), self.continues[rows])

    @cached_property
    def rows_by_label(self) -> dict[int, torch.Tensor]:
        """The rows of each class that has any."""
        labels, counts = self.labels.unique(return_counts=True)
        rows = self.labels.argsort(stable=True).split(counts.tolist())
        return dict(zip(labels.tolist(), rows, strict=True))


@cache
def everyday_library() -> ShapeLibrary:
    """The shipped silhouettes of everyday objects. Their labels are places among the shipped names."""
    return ShapeLibrary.from_tensors(safetensors.torch.load(read_shipped(EVERYDAY_FILE)))
