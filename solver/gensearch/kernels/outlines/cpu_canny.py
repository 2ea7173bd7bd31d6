"""OpenCV's resize, blur and Canny on the CPU, bit for bit, 32 pixels at a time."""

import numpy as np

from gensearch.kernels.compiling import cpu_kernel
from gensearch.kernels.outlines.geometry import NINTH, TAN_22_5, TAPS, WORDS
from gensearch.kernels.outlines.simd import WIDTH, distance, high_product, load, store
from gensearch_core.constellation import CANVAS
from gensearch_core.outline import SOURCE

# The working images are flat, with a margin all round for the border pixels that each filter invents.
STRIDE = CANVAS + WIDTH
ORIGIN = STRIDE + WIDTH
SIZE = (CANVAS + 3) * STRIDE
ALL_LANES = 2**WIDTH - 1
SOURCE_COLUMNS = 8  # The 32 pixels of one word are resized from at most this many columns of the source.


def _row_weights() -> tuple[np.ndarray, np.ndarray]:
    """For each word of a row: its first source column, and the weights of the SOURCE_COLUMNS from there on.

    A whole weight times a pixel would overflow 16 bits, so each weight is split into its sixteenths and the rest.
    """
    dense = np.zeros((SOURCE, CANVAS), np.int16)
    for side in (0, 1):
        dense[TAPS[:, side], np.arange(CANVAS)] += TAPS[:, 2 + side]
    starts = np.minimum(TAPS[::WIDTH, 0], SOURCE - SOURCE_COLUMNS)
    corners = zip(starts, range(0, CANVAS, WIDTH), strict=True)
    blocks = np.stack([dense[start : start + SOURCE_COLUMNS, x : x + WIDTH] for start, x in corners])
    return starts, np.stack([blocks >> 4, blocks & 15], axis=2).ravel()


FIRST_COLUMNS, ROW_WEIGHTS = _row_weights()


@cpu_kernel
def trace_outlines(images: np.ndarray, low: int, high: int) -> np.ndarray:
    """Trace uint8 (n, 28, 28) images into int32 (n, 160, 5) bit planes, with Canny's `low` and `high` thresholds."""
    planes = np.empty((len(images), CANVAS, WORDS), np.int32)
    wide = _aligned()
    resized = _aligned()
    blurred = _aligned()
    strength = _aligned()
    ridges = np.zeros((CANVAS + 2, WORDS + 2), np.int64)
    outline = np.zeros((CANVAS + 2, WORDS + 2), np.int64)
    pending = np.empty((CANVAS * WORDS, 2), np.int64)
    for n in range(len(images)):
        _resize(images[n], wide, resized)
        _blur(resized, blurred)
        _measure_strength(blurred, strength)
        count = _find_ridges(blurred, strength, low, high, ridges, outline, pending)
        _grow(outline, ridges, pending[:count])
        for y in range(CANVAS):
            for word in range(WORDS):
                planes[n, y, word] = outline[y + 1, word + 1]
    return planes


@cpu_kernel
def _aligned() -> np.ndarray:
    """A zeroed working image that starts on a whole vector."""
    memory = np.zeros(SIZE + WIDTH, np.int16)
    return memory[-np.int64(memory.ctypes.data) // 2 % WIDTH :]


@cpu_kernel
def _resize(image: np.ndarray, wide: np.ndarray, resized: np.ndarray) -> None:
    """Enlarge an image bilinearly: first each row, into `wide`, and then each column, into `resized`."""
    for word in range(WORDS):
        first = FIRST_COLUMNS[word]
        at = word * (2 * SOURCE_COLUMNS) * WIDTH
        for y in range(SOURCE):
            whole = load(ROW_WEIGHTS, at) * image[y, first]
            rest = load(ROW_WEIGHTS, at + WIDTH) * image[y, first]
            for tap in range(1, SOURCE_COLUMNS):
                pixel = image[y, np.uint64(first + tap)]
                whole = whole + load(ROW_WEIGHTS, at + 2 * tap * WIDTH) * pixel
                rest = rest + load(ROW_WEIGHTS, at + (2 * tap + 1) * WIDTH) * pixel
            store(wide, y * CANVAS + word * WIDTH, whole + (rest >> 4))

    # The shifts and the rounding are OpenCV's.
    for y in range(CANVAS):
        upper = TAPS[y, 0] * CANVAS
        lower = TAPS[y, 1] * CANVAS
        upper_weight = TAPS[y, 2]
        lower_weight = TAPS[y, 3]
        for x in range(0, CANVAS, WIDTH):
            above = high_product(load(wide, upper + x), upper_weight)
            below = high_product(load(wide, lower + x), lower_weight)
            store(resized, ORIGIN + y * STRIDE + x, (above + below + 2) >> 2)
    _fill_margin(resized, 1)


@cpu_kernel
def _fill_margin(image: np.ndarray, inset: int) -> None:
    """Copy the pixels `inset` inside each border to just outside it: the blur reflects (1), and Sobel repeats (0)."""
    last = CANVAS - 1
    for row in range(ORIGIN, ORIGIN + CANVAS * STRIDE, STRIDE):
        image[row - 1] = image[row + inset]
        image[row + CANVAS] = image[row + last - inset]
    for at in range(ORIGIN - 1, ORIGIN + CANVAS + 1, WIDTH):
        store(image, at - STRIDE, load(image, at + inset * STRIDE))
        store(image, at + CANVAS * STRIDE, load(image, at + (last - inset) * STRIDE))


@cpu_kernel
def _blur(resized: np.ndarray, blurred: np.ndarray) -> None:
    """Take the rounded mean of each 3 x 3 neighbourhood."""
    for top in range(ORIGIN, ORIGIN + CANVAS, WIDTH):
        above = load(resized, top - STRIDE - 1) + load(resized, top - STRIDE) + load(resized, top - STRIDE + 1)
        level = load(resized, top - 1) + load(resized, top) + load(resized, top + 1)
        for at in range(top + STRIDE, top + (CANVAS + 1) * STRIDE, STRIDE):
            below = load(resized, at - 1) + load(resized, at) + load(resized, at + 1)
            store(blurred, at - STRIDE, high_product(above + level + below + 4, NINTH))
            above = level
            level = below
    _fill_margin(blurred, 0)


@cpu_kernel
def _sobel_parts(image: np.ndarray, at: int) -> tuple:
    """One row's difference and its smoothing, of which three rows make the two Sobel filters."""
    left = load(image, at - 1)
    middle = load(image, at)
    right = load(image, at + 1)
    return right - left, left + middle + middle + right


@cpu_kernel
def _measure_strength(blurred: np.ndarray, strength: np.ndarray) -> None:
    """Find each pixel's strength as an edge, which is |gx| + |gy| of the Sobel filters."""
    for top in range(ORIGIN, ORIGIN + CANVAS, WIDTH):
        slope_above, sum_above = _sobel_parts(blurred, top - STRIDE)
        slope, total = _sobel_parts(blurred, top)
        for at in range(top, top + CANVAS * STRIDE, STRIDE):
            slope_below, sum_below = _sobel_parts(blurred, at + STRIDE)
            across = distance(slope_above + slope + slope + slope_below, 0)
            along = distance(sum_below, sum_above)
            store(strength, at, across + along)
            slope_above = slope
            sum_above = total
            slope = slope_below
            total = sum_below


@cpu_kernel
def _find_ridges(
    blurred: np.ndarray,
    strength: np.ndarray,
    low: int,
    high: int,
    ridges: np.ndarray,
    outline: np.ndarray,
    pending: np.ndarray,
) -> int:
    """Mark the ridges above `low`, start the outline with those above `high`, and list the words that may yet grow."""
    count = 0
    for y in range(CANVAS):
        for word in range(WORDS):
            at = ORIGIN + y * STRIDE + word * WIDTH
            weak = np.int64(load(strength, at) > low)
            strong = np.int64(0)
            if weak:
                weak &= _ridge_mask(blurred, strength, at)
                strong = weak & np.int64(load(strength, at) > high)
                pending[count, 0] = y + 1
                pending[count, 1] = word + 1
                count += weak != strong
            ridges[y + 1, word + 1] = weak
            outline[y + 1, word + 1] = strong
    return count


@cpu_kernel
def _ridge_mask(blurred: np.ndarray, strength: np.ndarray, at: int) -> int:
    """Non-maximum suppression: one bit for each of 32 pixels, set if it is the strongest along its gradient.

    Ties go to the left or upper pixel, and to neither on a diagonal.
    """
    slope_above, sum_above = _sobel_parts(blurred, at - STRIDE)
    slope_below, sum_below = _sobel_parts(blurred, at + STRIDE)
    slope, _ = _sobel_parts(blurred, at)
    gx = slope_above + slope + slope + slope_below
    gy = sum_below - sum_above
    across = distance(gx, 0)
    along = distance(gy, 0)
    here = load(strength, at)

    # Sort the gradients by their direction.
    shallow = high_product(across, 2 * TAN_22_5)
    tilted = along > shallow  # steeper than 22.5 degrees
    upright = along > shallow + across + across  # steeper than 67.5 degrees, whose tangent is 2 more
    falling = (gx ^ gy) > -1  # gx and gy have the same sign

    # Compare each pixel with its two neighbours in each direction.
    sideways = (here > load(strength, at - 1)) & ~(load(strength, at + 1) > here)
    upwards = (here > load(strength, at - STRIDE)) & ~(load(strength, at + STRIDE) > here)
    down_right = (here > load(strength, at - STRIDE - 1)) & (here > load(strength, at + STRIDE + 1))
    down_left = (here > load(strength, at - STRIDE + 1)) & (here > load(strength, at + STRIDE - 1))
    diagonal = (falling & down_right) | (~falling & down_left)
    is_ridge = (~tilted & sideways) | (upright & upwards) | (tilted & ~upright & diagonal)
    return np.int64(is_ridge) & ALL_LANES


@cpu_kernel
def _grow(outline: np.ndarray, ridges: np.ndarray, pending: np.ndarray) -> None:
    """Hysteresis: add the ridges that touch the outline, sweeping down and up in turn until none is left to add."""
    growing = True
    while growing:
        growing = False
        for index in range(len(pending)):
            y = pending[index, 0]
            word = pending[index, 1]
            left = outline[y - 1, word - 1] | outline[y, word - 1] | outline[y + 1, word - 1]
            right = outline[y - 1, word + 1] | outline[y, word + 1] | outline[y + 1, word + 1]
            near = outline[y - 1, word] | outline[y, word] | outline[y + 1, word]
            grown = (near | near << 1 | near >> 1 | left >> 31 | right << 31) & ridges[y, word]
            while grown != outline[y, word]:
                outline[y, word] = grown
                growing = True
                grown = (grown | grown << 1 | grown >> 1) & ridges[y, word]
        pending = pending[::-1]
