"""Measures and walks one outline's bit plane, in plain Python that `cpu.py` compiles.

Indices are cast to uint32, which spares numba's check for negative ones.
"""

import numpy as np

from gensearch.kernels.outlines.geometry import FAR, REACH, WORDS
from gensearch.kernels.outlines.measurement import LONGEST_CONTOUR, MOST_CONTOURS
from gensearch_core.constellation import CANVAS

WORD = 2**32 - 1  # masks one word, which an int64 would otherwise extend with its sign
RUN = 2 ** (2 * REACH + 1) - 1  # masks the pixels of one row that are within reach of a dot
# A direction is one of the eight neighbours, counted anticlockwise from the right.
RIGHT = 0
LEFT = 4
# These hold each direction's step plus one, in two bits.
STEPS_X = sum((step + 1) << 2 * at for at, step in enumerate((1, 1, 0, -1, -1, -1, 0, 1)))
STEPS_Y = sum((step + 1) << 2 * at for at, step in enumerate((0, -1, -1, -1, 0, 1, 1, 1)))
TWICE_OVER = 0x101  # Multiplying by it repeats a byte, so that a shift rotates the directions.
# Small tables packed into integers, in three bits an entry, so that a walk takes each step without a branch.
REVERSED = sum(int(f"{bits:03b}"[::-1], 2) << 3 * bits for bits in range(8))
DE_BRUIJN = 0b00011101  # times each power of two, it has another three bits on top
BIT_PLACES = sum(place << 3 * (DE_BRUIJN << place >> 5 & 7) for place in range(8))


def squared_distance(plane: np.ndarray, x: int, y: int, nearest_bit: np.ndarray) -> int:
    """The squared distance from (x, y) to the outline, or FAR if that is out of reach.

    It reads the 15 pixels of each row around the dot at once, and looks up the nearest of them in `nearest_bit`,
    which is `geometry.NEAREST_BIT`.
    """
    # The 15 pixels lie within two neighbouring words, of which one may be off the canvas.
    word = (x - REACH + 32) >> 5
    shift = (x - REACH) & 31
    left = np.uint32(max(word - 1, 0))
    right = np.uint32(min(word, WORDS - 1))
    on_canvas = (WORD if word > 0 else 0) | (-1 << 32 if word < WORDS else 0)

    best = FAR
    for row in range(max(y - REACH, 0), min(y + REACH + 1, CANVAS)):
        bits = (np.int64(plane[np.uint32(row), left]) & WORD) | (np.int64(plane[np.uint32(row), right]) << 32)
        run = ((bits & on_canvas) >> shift) & RUN
        best = min(best, (row - y) * (row - y) + nearest_bit[np.uint32(run)])
    return best


def walk_contours(plane: np.ndarray, marks: np.ndarray, nearest: np.ndarray, visits: np.ndarray) -> int:
    """Walk the outline's contours by Suzuki and Abe's border following, as OpenCV's findContours does.

    Args:
        plane: The outline.
        marks: Two zeroed uint32 planes to work in: the pixels that were walked, and those that were walked with
            their right side open.
        nearest: (160, 160): the dot that each pixel touches, or -1.
        visits: (dots,), filled with UNVISITED. Each dot gets the number of the first step that touches it. OpenCV
            lists the contours last found first, so a later contour has lower numbers.

    Returns:
        How many contours there are.
    """

    def three_pixels(x: int, y: int) -> int:
        """The pixels left of, at and right of (x, y), from the lowest bit."""
        row = np.uint32(min(max(y, 0), CANVAS - 1))
        word = (x + 31) >> 5
        left = np.int64(plane[row, np.uint32(max(word - 1, 0))]) & (WORD if word > 0 else 0)
        right = np.int64(plane[row, np.uint32(min(word, WORDS - 1))]) & (WORD if word < WORDS else 0)
        return int((left | right << 32) >> ((x - 1) & 31) & (7 if 0 <= y < CANVAS else 0))

    def neighbours(x: int, y: int) -> int:
        """One bit for each direction, which is set if the neighbour there is on the outline."""
        above = three_pixels(x, y - 1)
        level = three_pixels(x, y)
        below = three_pixels(x, y + 1)
        above_from_right = (REVERSED >> (3 * above)) & 7
        return (level >> 2) | (above_from_right << 1) | ((level & 1) << LEFT) | (below << 5)

    def beside(x: int, y: int, direction: int) -> tuple[int, int]:
        """The neighbour of (x, y) in a direction."""
        twice = 2 * (direction & 7)
        return x + (STEPS_X >> twice & 3) - 1, y + (STEPS_Y >> twice & 3) - 1

    def follow(start_x: int, start_y: int, outside: int, first_visit: int) -> None:
        """Walk once round a border. `outside` is a direction in which the start has no neighbour."""
        # The walk will end at the start's first neighbour clockwise. `back` is the direction that a step came from.
        x = start_x
        y = start_y
        around = neighbours(start_x, start_y)
        back = outside
        while around and not around >> back & 1:
            back = (back - 1) & 7
        last_x, last_y = beside(x, y, back)

        for visit in range(first_visit, first_visit + LONGEST_CONTOUR):
            # Find the next neighbour anticlockwise, which is the lowest bit of `onward`.
            around = neighbours(x, y)
            onward = (around * TWICE_OVER) >> (back + 1)
            entry = (((onward & -onward) * DE_BRUIJN) >> 5) & 7
            ahead = back + 1 + ((BIT_PLACES >> (3 * entry)) & 7)
            next_x, next_y = beside(x, y, ahead)

            # Mark this pixel, and visit its dot. Its right side is open if the search turned past direction 8.
            row = np.uint32(y)
            word = np.uint32(x >> 5)
            marks[0, row, word] |= 1 << (x & 31)
            marks[1, row, word] |= int(ahead > 8 or around == 0) << (x & 31)
            dot = nearest[row, np.uint32(x)]
            if dot >= 0 and visit < visits[np.uint32(dot)]:
                visits[np.uint32(dot)] = visit

            # Stop at a lone pixel, or where the walk would repeat itself.
            if around == 0 or (x == last_x and y == last_y and next_x == start_x and next_y == start_y):
                break
            x = next_x
            y = next_y
            back = (ahead + 4) & 7

    # Scan the rows for pixels at which a border starts that has not been walked yet.
    count = 0
    for y in range(CANVAS):
        for word in range(WORDS):
            bits = np.int64(plane[y, word]) & WORD
            before = np.int64(plane[y, word - 1]) >> 31 & 1 if word > 0 else 0
            after = np.int64(plane[y, word + 1]) & 1 if word < WORDS - 1 else 0
            # An outer border starts at a left edge, and a hole's border at a right edge.
            left_edges = bits & ~(bits << 1 | before)
            right_edges = bits & ~(bits >> 1 | after << 31)
            edges = (left_edges, right_edges)
            bit = 0
            while (edges[0] & ~np.int64(marks[0, y, word]) | edges[1] & ~np.int64(marks[1, y, word])) >> bit:
                for kind in range(2):
                    if (edges[kind] & ~np.int64(marks[kind, y, word])) >> bit & 1:
                        count += 1
                        first_visit = (MOST_CONTOURS - count) * LONGEST_CONTOUR
                        follow(32 * word + bit, y, RIGHT if kind else LEFT, first_visit)
                bit += 1
    return count
