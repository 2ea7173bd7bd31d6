"""What `model` can be, and finding one by its name.

A model is what a user names and a result records. The engine makes a prior from it for each device. There are four
kinds: trained networks (`gensearch_models.model`), a user's own prior (`own.py`), libraries of shapes (`shapes.py`),
and the two in `built_in.py` that have no prior of their own.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from gensearch.models.built_in import Auto, Tracer
from gensearch.models.own import OwnModel, installed_model, own_model
from gensearch.models.shapes import Drawings, ShapeModel, everyday_model
from gensearch.plugins import installed
from gensearch_core.errors import InputError
from gensearch_core.solution import AUTO, OPEN, SHIPPED_MODELS, TRACER
from gensearch_models.drawings.collection import is_collection, load_collection
from gensearch_models.model import SHIPPED_GANS, Model, load_model

AnyModel = Model | OwnModel | ShapeModel | Auto | Tracer

# The shipped models that are not a folder of networks.
_MAKERS: dict[str, Callable[[], AnyModel]] = {OPEN: everyday_model, AUTO: cache(Auto), TRACER: cache(Tracer)}
BUILT_IN_MODELS = (*SHIPPED_MODELS, *_MAKERS, *SHIPPED_GANS)  # the names that every installation has

_drawings = lru_cache(maxsize=4)(Drawings)


def find_model(given: Any) -> AnyModel:
    """The model that a name, a folder or a user's prior stands for. A model itself is given back.

    Raises:
        InputError: There is no such model, or its files are damaged.
        PluginError: A user's prior lacks something.
    """
    if isinstance(given, AnyModel):
        return given
    if not isinstance(given, str | PathLike):
        return own_model(given)
    if given in (*SHIPPED_MODELS, *SHIPPED_GANS):
        return load_model(given)
    if given in _MAKERS:
        return _MAKERS[str(given)]()
    if given in installed("model"):
        return installed_model(str(given))
    if not Path(given).is_dir():
        names = ", ".join([*BUILT_IN_MODELS, *installed("model")])
        raise InputError(f"model: must be {names} or a model's folder, got {str(given)!r}")
    return model_in_folder(Path(given))


def model_in_folder(folder: Path) -> AnyModel:
    """What `gensearch train` wrote there. Raises InputError if it is unfinished or damaged."""
    return _drawings(load_collection(folder)) if is_collection(folder) else load_model(folder)
