"""Which stimuli a participant sees, and in what order."""

import numpy as np


def balanced_order(count: int, participant: int, seed: int) -> np.ndarray:
    """Return one row of a Williams Latin square over a seeded shuffle.

    In every `count` participants (twice that for an odd count), each stimulus is equally often at each place,
    and equally often directly after each other one.

    Args:
        count: The number of stimuli.
        participant: The participant's number, from 0.
        seed: Shuffles the stimuli, in the same way for every participant.
    """
    places = np.arange(count)
    first_row = np.where(places % 2, (places + 1) // 2, -(places // 2))  # 0, 1, -1, 2, -2, ...
    row = (first_row + participant) % count
    # With an odd count, the square is balanced only together with its mirror image.
    is_in_second_square = participant // count % 2
    if count % 2 and is_in_second_square:
        row = row[::-1]
    return np.random.default_rng(seed).permutation(count)[row]


def sequence(sets: list[list[str]], matched: bool, participant: int, seed: int) -> list[str]:
    """Return the names of the stimuli that a participant sees, in order.

    Args:
        sets: The names in each set.
        matched: Whether the sets show the same objects row by row. Each object is then seen in just one set, and
            participants who follow each other see it in different sets.
        participant: The participant's number, from 0.
        seed: Shuffles the stimuli.
    """
    if not matched:
        names = [name for one_set in sets for name in one_set]
        return [names[place] for place in balanced_order(len(names), participant, seed)]
    group, rotation = divmod(participant, len(sets))
    objects = balanced_order(len(sets[0]), group, seed)
    return [sets[(place + rotation) % len(sets)][place] for place in objects]
