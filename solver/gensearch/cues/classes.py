"""A prior over classes, as in a cued or a two-choice trial, and the scale on which it is added to a fitness."""

from collections.abc import Sequence

import numpy as np

from gensearch_core.errors import InputError
from gensearch_core.spec import SearchSpec

TEMPERATURE = 2.0  # a candidate that is fitter by this much counts as e times as likely
RULED_OUT = -1_000.0  # of fitness: finite, and more than an outline of a usual constellation can make up
BONUS_STEP = 0.25  # networks round their last digits differently on each device, and so coarse a step hides that


def cued_bonuses(spec: SearchSpec, class_names: Sequence[str]) -> np.ndarray | None:
    """What the setting `classes` adds to the fitness of each class, so that its vote is multiplied by its weight.

    Returns:
        float32 (classes,), from RULED_OUT to 0, or None if the setting is not given.

    Raises:
        InputError: It names a class that the model lacks, or one class twice.
    """
    if not spec.classes:
        return None
    # A name in its exact case goes before one that differs only in case.
    labels = {name.casefold(): label for label, name in reversed(list(enumerate(class_names)))}
    labels |= {name: label for label, name in enumerate(class_names)}

    weights = np.zeros(len(class_names))
    named = set()
    for name, weight in spec.classes:
        label = labels.get(name, labels.get(name.casefold()))
        if label is None:
            raise InputError(f"classes: the model has no class {name!r:.40}; it has {', '.join(class_names):.200}")
        if label in named:
            raise InputError(f"classes: names {class_names[label]!r:.40} twice")
        weights[label] = weight
        named.add(label)
    with np.errstate(divide="ignore"):
        return (TEMPERATURE * np.log(weights / weights.max())).clip(RULED_OUT).astype(np.float32)


def proposed_bonuses(scores: np.ndarray) -> np.ndarray:
    """The same for a network's log-probabilities, along the last axis. A network rules nothing out."""
    bonuses = TEMPERATURE * (scores - scores.max(axis=-1, keepdims=True))
    return (BONUS_STEP * np.rint(bonuses / BONUS_STEP)).clip(RULED_OUT / 10).astype(np.float32)
