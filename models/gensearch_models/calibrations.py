"""What is fitted to a model once it is trained, so that its answers and its confidence can be believed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

OUTCOMES = 4  # of the belief: the answer is right, or it is another class, another object or nothing
INDICATORS = 13  # that the belief is worked out from
LARGEST_FITTED = 100


@dataclass(frozen=True)
class Calibration:
    """What was fitted to one model's weights.

    Attributes:
        settings: The generator, fitness and method that it was fitted with, and whether the tracer and the
            recogniser were on.
        noise_evidence: What `evidence` stays below for nine in ten sets of random dots, with those settings.
        constellations: How many it was fitted on.
        biases: For each class, the logarithm of what its votes are multiplied by, with those settings. May be empty.
        weights: For each outcome of the belief, the weight of each indicator. Empty in a card of version 1.
    """

    settings: dict[str, Any]
    noise_evidence: float | None = None
    constellations: int = 0
    biases: tuple[float, ...] = ()
    weights: tuple[tuple[float, ...], ...] = ()


def read_calibrations(entries: Any, classes: int) -> tuple[Calibration, ...]:
    """From a card's list. Version 1 also had a curve for a confidence that allowed for no other object; it is dropped.

    Raises:
        LookupError, TypeError, ValueError: An entry is misshapen.
    """
    return tuple(_calibration(fields, classes) for fields in entries)


def with_calibration(calibrations: Sequence[Calibration], new: Calibration) -> tuple[Calibration, ...]:
    """The new one takes the place of any that has the same settings. A card of version 1 names fewer of them."""
    kept = [each for each in calibrations if not each.settings.items() <= new.settings.items()]
    return (*kept, new)


def as_bytes(calibrations: Sequence[Calibration]) -> bytes:
    """For a model's hash."""
    return b"".join(json.dumps(asdict(each)).encode() for each in calibrations)


def _calibration(fields: dict[str, Any], classes: int) -> Calibration:
    biases = tuple(map(float, fields["biases"]))
    weights = tuple(tuple(map(float, row)) for row in fields.get("weights", ()))
    if biases and len(biases) != classes:
        raise ValueError("there must be a bias for each class")
    if weights and [len(row) for row in weights] != [INDICATORS] * OUTCOMES:
        raise ValueError("there must be a weight for each outcome and indicator")
    if not all(abs(number) < LARGEST_FITTED for row in (biases, *weights) for number in row):
        raise ValueError("a fitted number is too large, or is not a number")
    evidence = None if fields["noise_evidence"] is None else float(fields["noise_evidence"])
    return Calibration(dict(fields["settings"]), evidence, int(fields["constellations"]), biases, weights)
