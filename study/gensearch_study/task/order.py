"""Which stimuli a participant sees, and in what order."""

import numpy as np


def balanced_order(count: int, participant: int, seed: int) -> np.ndarray:
    """A row of a Williams Latin square over a seeded shuffle.

    In every `count` participants (twice that for an odd count), each stimulus is equally often at each place,
    and equally often directly after each other one.
    """
    places = np.arange(count)
    first = np.where(places % 2, (places + 1) // 2, -(places // 2))
    row = (first + participant) % count
    if count % 2 and participant // count % 2:
        row = row[::-1]
    return np.random.default_rng(seed).permutation(count)[row]


def sequence(sets: list[list[str]], matched: bool, participant: int, seed: int) -> list[str]:
    """Matched sets show the same objects row by row, so each participant sees each object in just one of them."""
    if not matched:
        names = [name for names in sets for name in names]
        return [names[place] for place in balanced_order(len(names), participant, seed)]
    row, turn = divmod(participant, len(sets))
    return [sets[(place + turn) % len(sets)][place] for place in balanced_order(len(sets[0]), row, seed)]
