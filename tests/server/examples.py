"""Small inputs, and a strict comparison of results."""

from dataclasses import fields, replace

import numpy as np

from gensearch_core.constellation import Constellation

TINY = {"population": 16, "generations": 2}


def ring(seed=0):
    """A zero of 24 true dots, among 20 of noise."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    outline = np.stack([80 + 35 * np.cos(angles), 80 + 55 * np.sin(angles)], axis=1)
    noise = np.random.default_rng(seed).integers(4, 156, (20, 2))
    return Constellation(f"ring {seed}", np.vstack([outline, noise]), true_label=0, true_dots=np.arange(24))


def assert_same_generation(actual, expected):
    for field in fields(expected):
        got, wanted = getattr(actual, field.name), getattr(expected, field.name)
        if isinstance(wanted, np.ndarray):
            np.testing.assert_array_equal(got, wanted, field.name, strict=True)
        else:
            assert got == wanted, field.name


def assert_same_solution(actual, expected):
    assert (actual.name, actual.spec, actual.seed) == (expected.name, expected.spec, expected.seed)
    assert replace(actual.answer, seconds=0) == replace(expected.answer, seconds=0)
    for pair in zip(actual.history, expected.history, strict=True):
        assert_same_generation(*pair)
