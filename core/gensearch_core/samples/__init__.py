"""A few constellations to try things on: a folder for each shipped model, with the data's credit."""

from pathlib import Path

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.reading import read

SAMPLES_FOLDER = Path(__file__).parent
_MODELS = ("mnist", "fashion", "open")


def samples(model: str = "mnist") -> list[Constellation]:
    """Give the constellations that come with GenSearch, with their true classes and dots.

    Args:
        model: "mnist" for digits, "fashion" for clothes, or "open" for an everyday object.

    Returns:
        Two constellations, made from the first images of the data set's test split. For "open" there is one, made
        from our own drawing of an umbrella.

    Raises:
        InputError: There are no samples for that model.

    Example:
        >>> [sample.true_label for sample in samples()]
        [7, 2]
    """
    if model not in _MODELS:
        raise InputError(f"model: must be one of {', '.join(_MODELS)}, got {model!r:.40}")
    return [read(path) for path in sorted((SAMPLES_FOLDER / model).glob("*.png"))]
