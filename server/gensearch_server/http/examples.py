"""The shipped samples, as the page offers them."""

import base64
from typing import Any

from gensearch_core.constellation import Constellation
from gensearch_core.samples import SAMPLES_FOLDER, samples
from gensearch_models.model import load_model

_KINDS = {"mnist": "digit", "fashion": "clothes", "open": "object"}  # what is written under each model's samples


def page_examples() -> list[dict[str, Any]]:
    """Every sample, in the shape of the Stimulus that `page/search.js` describes, and with its `kind`."""
    return [_example(sample, model) for model in _KINDS for sample in samples(model)]


def _example(sample: Constellation, model: str) -> dict[str, Any]:
    assert sample.true_dots is not None and sample.true_label is not None
    picture = (SAMPLES_FOLDER / model / f"{sample.name}.png").read_bytes()
    true_name = sample.true_name or load_model(model).class_names[sample.true_label]
    return {
        "kind": _KINDS[model],
        "name": sample.name,
        "picture": base64.b64encode(picture).decode(),
        "dots": [{"x": x, "y": y} for x, y in sample.dots.tolist()],
        "truth": {"name": true_name, "label": sample.true_label, "dots": sample.true_dots.tolist()},
    }
