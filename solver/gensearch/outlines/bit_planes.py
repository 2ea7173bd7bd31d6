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

    def is_set(x: int, y: int) -> bool:
        return 0 <= x < CANVAS and 0 <= y < CANVAS and plane[y, x >> 5] >> (x & 31) & 1 != 0

    def beside(x: int, y: int, direction: int) -> tuple[int, int]:
        twice = 2 * (direction & 7)
        return x + (STEPS_X >> twice & 3) - 1, y + (STEPS_Y >> twice & 3) - 1

    def follow(start_x: int, start_y: int, outside: int, first_visit: int) -> None:
        back, last_x, last_y, alone = outside, start_x, start_y, True
        for _ in range(7):
            back = (back - 1) & 7
            last_x, last_y = beside(start_x, start_y, back)
            if is_set(last_x, last_y):
                alone = False
                break
        x, y = start_x, start_y
        for visit in range(first_visit, first_visit + LONGEST_CONTOUR):
            ahead, next_x, next_y = back, x, y
            for _ in range(8):
                ahead += 1
                next_x, next_y = beside(x, y, ahead)
                if is_set(next_x, next_y):
                    break
            marks[0, y, x >> 5] |= 1 << (x & 31)
            if alone or ahead > 8:
                marks[1, y, x >> 5] |= 1 << (x & 31)
            dot = nearest[y, x]
            if dot >= 0 and visit < visits[dot]:
                visits[dot] = visit
            if alone or (next_x == start_x and next_y == start_y and x == last_x and y == last_y):
                break
            x, y, back = next_x, next_y, (ahead + 4) & 7

    count = 0
    for y in range(CANVAS):
        for word in range(WORDS):
            bits, bit = np.int64(plane[y, word]) & WORD, 0
            while bits >> bit:
                if not bits >> bit & 15:
                    bit += 4
                    continue
                if bits >> bit & 1:
                    for kind in range(2):  # an outer border starts at a left edge, and a hole's at a right edge
                        x = 32 * word + bit
                        if not marks[kind, y, word] >> bit & 1 and not is_set(x + 2 * kind - 1, y):
                            count += 1
                            follow(x, y, RIGHT if kind else LEFT, (MOST_CONTOURS - count) * LONGEST_CONTOUR)
                bit += 1
    return count
