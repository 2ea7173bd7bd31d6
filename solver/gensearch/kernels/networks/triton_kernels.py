"""The integer generator's layers on a GPU's 8-bit tensor cores. `patch_layers` explains their form.

Sums of integers do not round. Every step in floats is the CPU generator's, in its order, with divisions that round
as IEEE 754 says. The kernels must be launched without fused multiply-adds, which round once where the CPU rounds twice.
"""

# To Triton, an annotation says how to compile a parameter, so only the constants have one.
# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl

from gensearch.kernels.networks import integer_layers, patch_layers

LARGEST = tl.constexpr(float(integer_layers.LARGEST))
LEAST_PEAK = tl.constexpr(integer_layers.LEAST_PEAK)
LAST_GREY = tl.constexpr(len(integer_layers.GREYS) - 1.0)
PATCH_PIXELS = tl.constexpr(patch_layers.PATCH_PIXELS)
ROUNDER = tl.constexpr(1.5 * 2**23)  # adding it rounds a float32 to a whole number, and leaves that in the lowest bits
FIRST_COLUMNS = tl.constexpr(128)  # outputs of the first layer that are worked out at a time


@triton.jit
def _scale_of(peak):
    """What one unit of an image's rounded values is worth."""
    return tl.div_rn(tl.maximum(peak, LEAST_PEAK), LARGEST)


@triton.jit
def _rounded(values):
    return (values + ROUNDER).to(tl.int32, bitcast=True).to(tl.int8)


@triton.jit
def _first_activations(genes, scale, weights, steps, bias, output, DEPTH: tl.constexpr):
    """(images, FIRST_COLUMNS), for these outputs."""
    matrix = tl.load(weights + output[None, :] * DEPTH + tl.arange(0, DEPTH)[:, None])
    sums = tl.dot(genes, matrix, out_dtype=tl.int32).to(tl.float32)
    own_steps = tl.load(steps + output)[None, :]
    own_bias = tl.load(bias + output)[None, :]
    return tl.maximum(sums * own_steps * scale[:, None] + own_bias, 0.0)


@triton.jit(do_not_specialize=["count"])
def first_layer(
    inputs,  # float32 (count, GENES)
    weights,  # int8 (SIZE, DEPTH)
    steps,  # float32 (SIZE,)
    bias,  # float32 (SIZE,)
    results,  # int8 (count, SIZE), written
    result_scales,  # float32 (count,), written
    count,
    GENES: tl.constexpr,
    DEPTH: tl.constexpr,  # GENES, padded to a power of two
    SIZE: tl.constexpr,  # the output's pixels times its channels
    IMAGES: tl.constexpr,  # in one program
):
    """An image's scale depends on all its activations, so they are worked out twice, and never stored as floats."""
    image = tl.program_id(0).to(tl.int64) * IMAGES + tl.arange(0, IMAGES)
    is_real = image < count

    # Round the genes.
    gene = tl.arange(0, DEPTH)[None, :]
    given = tl.load(inputs + image[:, None] * GENES + gene, is_real[:, None] & (gene < GENES), 0.0)
    scale = _scale_of(tl.max(tl.abs(given), 1))
    genes = _rounded(given * tl.div_rn(1.0, scale)[:, None])

    # Find each image's largest activation.
    peak = tl.zeros((IMAGES,), tl.float32)
    for start in range(0, SIZE, FIRST_COLUMNS):
        output = start + tl.arange(0, FIRST_COLUMNS)
        activations = _first_activations(genes, scale, weights, steps, bias, output, DEPTH)
        peak = tl.maximum(peak, tl.max(activations, 1))
    new_scale = _scale_of(peak)
    tl.store(result_scales + image, new_scale, is_real)

    # Round the activations.
    inverse = tl.div_rn(1.0, new_scale)[:, None]
    for start in range(0, SIZE, FIRST_COLUMNS):
        output = start + tl.arange(0, FIRST_COLUMNS)
        activations = _first_activations(genes, scale, weights, steps, bias, output, DEPTH)
        tl.store(results + image[:, None] * SIZE + output[None, :], _rounded(activations * inverse), is_real[:, None])


@triton.jit
def _patch_sums(values, weights, image, y, x, is_real, SIDE: tl.constexpr, INPUTS: tl.constexpr, COLUMNS: tl.constexpr):
    """float32 (rows, COLUMNS). A row is the patch at (image, y, x), and a column is a channel of one of its pixels."""
    channel = tl.arange(0, INPUTS)
    column = tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros((image.shape[0], COLUMNS), tl.int32)
    for pixel in range(PATCH_PIXELS):
        from_y = y - pixel // 2
        from_x = x - pixel % 2
        is_inside = is_real & (from_y >= 0) & (from_y < SIDE) & (from_x >= 0) & (from_x < SIDE)
        patch = tl.load(values + ((image * SIDE + from_y) * SIDE + from_x) * INPUTS + channel[None, :], is_inside, 0)
        matrix = tl.load(weights + (pixel * COLUMNS + column) * INPUTS + channel[:, None])
        sums = tl.dot(patch, matrix, sums, out_dtype=tl.int32)
    return sums.to(tl.float32)


@triton.jit(do_not_specialize=["count"])
def enlarging_layer(
    values,  # int8 (count, SIDE, SIDE, INPUTS)
    scales,  # float32 (count,)
    weights,  # int8 (4, COLUMNS, INPUTS)
    steps,  # float32 (OUTPUTS,)
    bias,  # float32 (OUTPUTS,)
    greys,  # uint8: the table GREYS, which only the last layer reads
    results,  # (count, GROWN, GROWN, OUTPUTS), written: int8 values, or the last layer's uint8 image
    result_scales,  # float32 (count,), written by all but the last layer
    count,
    SIDE: tl.constexpr,
    GROWN: tl.constexpr,
    PLACES: tl.constexpr,  # patches along a side, padded to a power of two
    INPUTS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    COLUMNS: tl.constexpr,  # 4 * OUTPUTS, padded to the fewest that a product takes
    IMAGES: tl.constexpr,  # in one program
    IS_LAST: tl.constexpr,
):
    """A transposed convolution with stride 2, and then either ReLU and rounding, or tanh and grey levels."""
    PATCHES: tl.constexpr = PLACES * PLACES
    first = tl.program_id(0).to(tl.int64) * IMAGES

    # Each row of the product is one patch of one of this program's images.
    row = tl.arange(0, IMAGES * PATCHES)[:, None]
    image = row // PATCHES
    y = row // PLACES % PLACES
    x = row % PLACES
    is_real = first + image < count
    own_values = values + first * (SIDE * SIDE * INPUTS)
    sums = _patch_sums(own_values, weights, image, y, x, is_real, SIDE, INPUTS, COLUMNS)
    scale = tl.load(scales + first + image, is_real, 1.0)

    # Find where each sum belongs. Patches overhang the output's border, and what lies outside is dropped.
    column = tl.arange(0, COLUMNS)[None, :]
    to_y = 2 * y - 1 + column // (2 * OUTPUTS)
    to_x = 2 * x - 1 + column // OUTPUTS % 2
    output = column % OUTPUTS
    is_inside = (to_y >= 0) & (to_y < GROWN) & (to_x >= 0) & (to_x < GROWN)
    is_kept = is_real & (column < PATCH_PIXELS * OUTPUTS) & is_inside
    own_results = results + first * (GROWN * GROWN * OUTPUTS)
    target = own_results + ((image * GROWN + to_y) * GROWN + to_x) * OUTPUTS + output

    if IS_LAST:
        entry = sums * (scale * tl.load(steps)) + tl.load(bias)
        entry = tl.minimum(tl.maximum(entry, 0.0), LAST_GREY)
        tl.store(target, tl.load(greys + entry.to(tl.int32), is_kept), is_kept)
    else:
        activations = tl.maximum(sums * tl.load(steps + output) * scale + tl.load(bias + output), 0.0)
        row_peaks = tl.max(tl.where(is_kept, activations, 0.0), 1)
        new_scale = _scale_of(tl.max(tl.reshape(row_peaks, (IMAGES, PATCHES)), 1))
        inverse = tl.broadcast_to(tl.div_rn(1.0, new_scale)[:, None], (IMAGES, PATCHES))
        tl.store(target, _rounded(activations * tl.reshape(inverse, (IMAGES * PATCHES, 1))), is_kept)
        own_images = first + tl.arange(0, IMAGES)
        tl.store(result_scales + own_images, new_scale, own_images < count)
