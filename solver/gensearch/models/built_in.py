"""The two models that have no prior of their own: `auto` chooses another model, and `tracer` does not search."""

import hashlib

from gensearch.cues.recognising import Recognition
from gensearch.models.shapes import ShapeModel, everyday_model
from gensearch_core.solution import AUTO, SHIPPED_MODELS, TRACER
from gensearch_models.model import Model, load_model
from gensearch_models.shipped_files import cues_hash

# `open` is slower and needs a download, so it is chosen only when the recogniser is this sure of another object.
SURELY_OTHER = 0.7


class Auto:
    """Chooses `mnist`, `fashion` or `open` for each constellation, by what the recogniser sees, before any search."""

    name = AUTO
    class_names: tuple[str, ...] = ()
    calibrations = ()

    def __init__(self) -> None:
        hashes = [load_model(name).weights_hash for name in SHIPPED_MODELS] + [everyday_model().weights_hash]
        self.weights_hash = hashlib.sha256("".join(hashes).encode()).hexdigest()

    @property
    def networks(self) -> list[Model]:
        """The models for digits and clothes."""
        return [load_model(name) for name in SHIPPED_MODELS]

    def choose(self, recognition: Recognition, networks: list[Model], may_open: bool) -> Model | ShapeModel:
        """One of `networks`, or else `open` if the settings allow that."""
        if may_open and recognition.other_object > SURELY_OTHER:
            return everyday_model()
        return max(networks, key=lambda model: recognition.chances[model.recognised_classes].sum())


class Tracer:
    """Gives the joined dots, and no name."""

    name = TRACER
    class_names = ("object",)
    calibrations = ()

    def __init__(self) -> None:
        self.weights_hash = cues_hash()
