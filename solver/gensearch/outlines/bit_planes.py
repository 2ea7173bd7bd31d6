"""Work on one outline's bit plane, in plain Python that is compiled for the CPU and for CUDA alike."""

import numpy as np

from gensearch.outlines.geometry import FAR, REACH, WORDS
from gensearch.outlines.measurement import LONGEST_CONTOUR, MOST_CONTOURS
from gensearch_core.constellation import CANVAS

WORD = 2**32 - 1
RUN = 2 ** (2 * REACH + 1) - 1
# The eight neighbours, anticlockwise from the right: each step plus one, in two bits.
STEPS_X = sum((step + 1) << 2 * at for at, step in enumerate((1, 1, 0, -1, -1, -1, 0, 1)))
STEPS_Y = sum((step + 1) << 2 * at for at, step in enumerate((0, -1, -1, -1, 0, 1, 1, 1)))
RIGHT, LEFT = 0, 4
# Small tables packed into integers, in three bits an entry, so that a walk takes each step without a branch.
REVERSED = sum(int(f"{bits:03b}"[::-1], 2) << 3 * bits for bits in range(8))
DE_BRUIJN = 0b00011101  # times each power of two, it has another three bits on top
BIT_PLACES = sum(place << 3 * (DE_BRUIJN << place >> 5 & 7) for place in range(8))


def squared_distance(plane: np.ndarray, x: int, y: int, nearest_bit: np.ndarray) -> int:
    """Reads the 15 pixels of each row around the dot at once, and looks up the nearest of them."""
    word, shift = (x - REACH + 32) >> 5, (x - REACH) & 31
    left, right = np.uint32(max(word - 1, 0)), np.uint32(min(word, WORDS - 1))
    on_canvas = (WORD if word > 0 else 0) | (-1 << 32 if word < WORDS else 0)
    best = FAR
    for row in range(max(y - REACH, 0), min(y + REACH + 1, CANVAS)):
        bits = np.int64(plane[np.uint32(row), left]) & WORD | np.int64(plane[np.uint32(row), right]) << 32
        best = min(best, (row - y) * (row - y) + nearest_bit[np.uint32((bits & on_canvas) >> shift & RUN)])
    return best


def walk_contours(plane: np.ndarray, marks: np.ndarray, nearest: np.ndarray, visits: np.ndarray) -> int:
    """Suzuki and Abe's border following, in findContours' order. Fills in `visits`, and counts the contours.

    `marks` is two zeroed uint32 planes: the pixels that were walked, and those walked with their right side open.
    OpenCV lists the contours last found first, so a later contour has earlier visits.
    """

    def three(x: int, y: int) -> int:
        """The pixels left of, at and right of (x, y), from the lowest bit."""
        row, word = np.uint32(min(max(y, 0), CANVAS - 1)), (x + 31) >> 5
        left = np.int64(plane[row, np.uint32(max(word - 1, 0))]) & (WORD if word > 0 else 0)
        right = np.int64(plane[row, np.uint32(min(word, WORDS - 1))]) & (WORD if word < WORDS else 0)
        return int((left | right << 32) >> ((x - 1) & 31) & (7 if 0 <= y < CANVAS else 0))

    def neighbours(x: int, y: int) -> int:
        """One bit for each direction."""
        above, level, below = three(x, y - 1), three(x, y), three(x, y + 1)
        return level >> 2 | (REVERSED >> 3 * above & 7) << 1 | (level & 1) << 4 | below << 5

    def beside(x: int, y: int, direction: int) -> tuple[int, int]:
        twice = 2 * (direction & 7)
        return x + (STEPS_X >> twice & 3) - 1, y + (STEPS_Y >> twice & 3) - 1

    def follow(start_x: int, start_y: int, outside: int, first_visit: int) -> None:
        x, y, around, back = start_x, start_y, neighbours(start_x, start_y), outside
        while around and not around >> back & 1:
            back = (back - 1) & 7
        last_x, last_y = beside(x, y, back)
        for visit in range(first_visit, first_visit + LONGEST_CONTOUR):
            around = neighbours(x, y)
            onward = (around * 0x101) >> (back + 1)  # the next neighbour anticlockwise is its lowest bit
            ahead = back + 1 + (BIT_PLACES >> 3 * ((onward & -onward) * DE_BRUIJN >> 5 & 7) & 7)
            next_x, next_y = beside(x, y, ahead)
            row, word = np.uint32(y), np.uint32(x >> 5)
            marks[0, row, word] |= 1 << (x & 31)
            marks[1, row, word] |= int(ahead > 8 or around == 0) << (x & 31)
            dot = nearest[row, np.uint32(x)]
            if dot >= 0 and visit < visits[np.uint32(dot)]:
                visits[np.uint32(dot)] = visit
            if around == 0 or (x == last_x and y == last_y and next_x == start_x and next_y == start_y):
                break
            x, y, back = next_x, next_y, (ahead + 4) & 7

    count = 0
    for y in range(CANVAS):
        for word in range(WORDS):
            bits = np.int64(plane[y, word]) & WORD
            before = np.int64(plane[y, word - 1]) >> 31 & 1 if word > 0 else 0
            after = np.int64(plane[y, word + 1]) & 1 if word < WORDS - 1 else 0
            # An outer border starts at a left edge, and a hole's border at a right edge.
            edges, bit = (bits & ~(bits << 1 | before), bits & ~(bits >> 1 | after << 31)), 0
            while (edges[0] & ~np.int64(marks[0, y, word]) | edges[1] & ~np.int64(marks[1, y, word])) >> bit:
                for kind in range(2):
                    if (edges[kind] & ~np.int64(marks[kind, y, word])) >> bit & 1:
                        count += 1
                        follow(32 * word + bit, y, RIGHT if kind else LEFT, (MOST_CONTOURS - count) * LONGEST_CONTOUR)
                bit += 1
    return count
