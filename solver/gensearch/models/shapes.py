"""The models that search a library of shapes: `open`, for everyday objects, and those trained on a user's drawings."""

import hashlib
import json
from abc import ABC, abstractmethod
from functools import cache

import numpy as np
import torch

from gensearch.cues.joining import joined
from gensearch.cues.naming import name_chances, name_embeddings
from gensearch.cues.tracing import TracedDots
from gensearch.priors.shapes import ShapePrior
from gensearch_core.solution import OPEN
from gensearch_core.spec import PRESETS, SETTINGS, SearchSpec
from gensearch_models.calibrations import Calibration, as_bytes, read_calibrations
from gensearch_models.drawings.collection import Collection
from gensearch_models.drawings.library import everyday_library
from gensearch_models.drawings.shapes import Shapes
from gensearch_models.matching import CHECKPOINT, shipped_names
from gensearch_models.shipped_files import SHIPPED_FOLDER, cues_hash, everyday_hash, read_shipped

CALIBRATION_FILE = SHIPPED_FOLDER / "open" / "calibration.json"
LENDERS = 3  # a name that has no shape borrows from so many of the names that are most like it
SHAPES_LENT = 2  # by each
RANKER_CUTS = (0.25, 0.5)  # the least chances of a join, in the two drawings of a trace that a ranker sees

# These are about generators, their images' edges, and the ways of breeding that would mix two shapes' genes.
_OTHER_PRIORS_SETTINGS = ("method", "generator", "operators", "recogniser", "gradient_steps")
_OTHER_PRIORS_PREFIXES = ("crossover_", "mutation_", "canny_", "chain_", "contour_", "pygad_", "rate_")


class ShapeModel(ABC):
    """What the two kinds have in common."""

    name: str
    class_names: tuple[str, ...]
    weights_hash: str
    calibrations: tuple[Calibration, ...]

    @abstractmethod
    def prior(self, class_names: tuple[str, ...], device: torch.device) -> ShapePrior:
        """The prior that chooses among these names, on a device."""


class Everyday(ShapeModel):
    """The shipped silhouettes, whose names SigLIP weighs."""

    name = OPEN

    def __init__(self, calibrations: tuple[Calibration, ...]) -> None:
        self.class_names = shipped_names()
        self.calibrations = calibrations
        self.weights_hash = hashlib.sha256(
            f"{CHECKPOINT} {everyday_hash()}".encode() + as_bytes(calibrations)
        ).hexdigest()

    def prior(self, class_names: tuple[str, ...], device: torch.device) -> ShapePrior:
        library = everyday_library()
        rows_by_name = {self.class_names[label]: rows for label, rows in library.rows_by_label.items()}
        own_rows = list(rows_by_name.values())
        likeness = name_embeddings(class_names, device) @ name_embeddings(tuple(rows_by_name), device).T

        rows = []
        for name, lenders in zip(class_names, likeness.topk(LENDERS).indices.tolist(), strict=True):
            own = rows_by_name.get(name.casefold())
            rows.append(torch.cat([own_rows[lender][:SHAPES_LENT] for lender in lenders]) if own is None else own)
        return ShapePrior(library, class_names, rows, lambda traced: name_chances(traced, class_names, device), device)


class Drawings(ShapeModel):
    """A user's drawings, whose classes a small network weighs."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.name = collection.name
        self.class_names = collection.class_names
        self.calibrations = collection.calibrations
        content = cues_hash().encode() + collection.weights + as_bytes(collection.calibrations)
        self.weights_hash = hashlib.sha256(content).hexdigest()

    def prior(self, class_names: tuple[str, ...], device: torch.device) -> ShapePrior:
        library = self.collection.library
        rows = [library.rows_by_label[label] for label in range(len(class_names))]
        return ShapePrior(library, class_names, rows, self._class_chances, device)

    def _class_chances(self, traced: TracedDots) -> np.ndarray:
        seen = Shapes.of([joined(traced, cut) or [traced.places] for cut in RANKER_CUTS])
        return self.collection.ranker(seen.features()).mean(0).double().log_softmax(0).numpy()


@cache
def everyday_model() -> Everyday:
    """The model `open`, with its shipped calibration."""
    return Everyday(read_calibrations(json.loads(read_shipped(CALIBRATION_FILE)), len(shipped_names())))


def setting_without_effect(spec: SearchSpec) -> str | None:
    """The first setting that is changed from its default, and that a search of shapes cannot follow."""
    for name in SETTINGS:
        belongs_elsewhere = name in _OTHER_PRIORS_SETTINGS or name.startswith(_OTHER_PRIORS_PREFIXES)
        if belongs_elsewhere and getattr(spec, name) != getattr(PRESETS["default"], name):
            return name
    return None
