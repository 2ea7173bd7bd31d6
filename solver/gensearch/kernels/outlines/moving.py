"""Moves an outline's bit plane into a pose, in plain Python that is compiled for the CPU."""

import numpy as np

from gensearch.kernels.outlines.bit_planes import WORD
from gensearch.kernels.outlines.geometry import WORDS
from gensearch_core.constellation import CANVAS
from gensearch_core.pose import FRACTION_BITS

CENTRE = CANVAS << FRACTION_BITS
SHIFT = FRACTION_BITS + 1
DE_BRUIJN = 0x077CB531  # times each power of two, it has another five bits on top
PLACES = np.argsort([DE_BRUIJN << place >> 27 & 31 for place in range(32)]).astype(np.uint8)


def move_plane(plane: np.ndarray, matrix: np.ndarray, target: np.ndarray) -> None:
    """Do the work of `gensearch_core.pose.moved`, a pixel at a time.

    Places are fixed-point numbers with SHIFT bits of fraction. They are doubled, so that the canvas's centre is whole.

    Args:
        plane: The outline.
        matrix: The pose, as `whole_matrices` gives it.
        target: A zeroed uint32 plane, which gets the moved outline.
    """
    cosine = np.int64(matrix[0])
    sine = np.int64(matrix[1])

    def mark(x: int, y: int) -> None:
        if 0 <= x < CANVAS and 0 <= y < CANVAS:
            target[np.uint32(y), np.uint32(x >> 5)] |= np.uint32(1 << (x & 31))

    def word_at(y: int, word: int) -> int:
        is_inside = y < CANVAS and 0 <= word < WORDS
        return int(np.int64(plane[np.uint32(y), np.uint32(word)]) & WORD) if is_inside else 0

    def bridge(across: int, down: int, step_x: int, step_y: int, is_joined: int) -> None:
        """Fill the gap, if one opens between a pixel and the neighbour that is one step on."""
        shift_x = 2 * (cosine * step_x - sine * step_y)
        shift_y = 2 * (sine * step_x + cosine * step_y)
        if max(abs(shift_x), abs(shift_y)) > 1 << SHIFT:  # This is the same for every pixel, so it costs little.
            here_x = across >> SHIFT
            here_y = down >> SHIFT
            there_x = (across + shift_x) >> SHIFT
            there_y = (down + shift_y) >> SHIFT
            if max(abs(there_x - here_x), abs(there_y - here_y)) * is_joined > 1:
                mark(int((here_x + there_x) >> 1), int((here_y + there_y) >> 1))

    may_open_gaps = abs(cosine) + abs(sine) > 1 << FRACTION_BITS
    for y in range(CANVAS):
        from_centre_y = 2 * y - (CANVAS - 1)
        row_across = 2 * matrix[2] + CENTRE - sine * from_centre_y
        row_down = 2 * matrix[3] + CENTRE + cosine * from_centre_y
        for word in range(WORDS):
            bits = word_at(y, word)
            if not bits:
                continue

            # These hold each pixel's neighbours. `below` starts one pixel to the left of the word.
            right = (bits | (word_at(y, word + 1) & 1) << 32) >> 1
            below = word_at(y + 1, word - 1) >> 31 | word_at(y + 1, word) << 1 | (word_at(y + 1, word + 1) & 1) << 33
            while bits:
                # Take the lowest bit that is left.
                lowest_bit = bits & -bits
                place = int(np.int64(PLACES[np.uint32(((lowest_bit * DE_BRUIJN) >> 27) & 31)]))
                bits = bits & (bits - 1)

                # Move that pixel, and keep it joined to the neighbours that come after it.
                from_centre_x = 2 * (32 * word + place) - (CANVAS - 1)
                across = row_across + cosine * from_centre_x
                down = row_down + sine * from_centre_x
                mark(across >> SHIFT, down >> SHIFT)
                if may_open_gaps:
                    bridge(across, down, 1, 0, right >> place & 1)
                    bridge(across, down, -1, 1, below >> place & 1)
                    bridge(across, down, 0, 1, below >> (place + 1) & 1)
                    bridge(across, down, 1, 1, below >> (place + 2) & 1)
