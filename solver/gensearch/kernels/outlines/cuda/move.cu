// Puts outlines in their poses, as `gensearch_core.pose.moved` does. The lanes share an outline's words among them.
#include "planes.cuh"

constexpr int FRACTION_BITS = 12;                // of a matrix's numbers
constexpr int PIXEL_SHIFT = FRACTION_BITS + 1;   // moved points are in half pixels, with that fraction
constexpr int CENTRE = CANVAS << FRACTION_BITS;  // of the canvas, in those units
constexpr int ONWARD_NEIGHBOURS = 4;             // those that come after a pixel: right, and the three below

// A pose in whole numbers. The cosine and the sine include the scale.
struct alignas(16) Matrix {
    int cosine;
    int sine;
    int x;
    int y;
};

struct Point {
    int x;
    int y;
};

// Turns and scales an offset in half pixels.
__device__ Point turned(Matrix matrix, int across, int down) {
    return {matrix.cosine * across - matrix.sine * down, matrix.sine * across + matrix.cosine * down};
}

// What leaves the canvas is lost.
__device__ void mark(Word* plane, int x, int y) {
    if (is_on_canvas(x) && is_on_canvas(y)) {
        atomicOr(&plane[y * WORDS + word_of(x)], mask_of(x));
    }
}

// Marks where a pixel lands, and fills each gap that opens between it and a neighbour that comes after it.
__device__ void move_pixel(const Word* padded, int x, int y, Matrix matrix, Word* target) {
    Point exact = turned(matrix, 2 * x - (CANVAS - 1), 2 * y - (CANVAS - 1));
    exact.x += 2 * matrix.x + CENTRE;
    exact.y += 2 * matrix.y + CENTRE;
    const Point here = {exact.x >> PIXEL_SHIFT, exact.y >> PIXEL_SHIFT};
    mark(target, here.x, here.y);

    const bool may_open_gaps = abs(matrix.cosine) + abs(matrix.sine) > 1 << FRACTION_BITS;
    if (!may_open_gaps) {
        return;
    }
#pragma unroll
    for (int neighbour = 0; neighbour < ONWARD_NEIGHBOURS; neighbour++) {
        const Point step = neighbour == 0 ? Point{1, 0} : Point{neighbour - 2, 1};
        const Point shift = turned(matrix, 2 * step.x, 2 * step.y);
        const Point there = {(exact.x + shift.x) >> PIXEL_SHIFT, (exact.y + shift.y) >> PIXEL_SHIFT};
        const bool is_apart = max(abs(there.x - here.x), abs(there.y - here.y)) > 1;
        if (is_apart && is_set(padded, place_of(x + step.x, y + step.y))) {
            mark(target, (here.x + there.x) >> 1, (here.y + there.y) >> 1);
        }
    }
}

// planes: (count, 160, 5). matrices: (count). moved: (count, 160, 5), written.
extern "C" __global__ void __launch_bounds__(THREADS)
move(const Word* planes, const Matrix* matrices, int count, Word* moved) {
    __shared__ Word block_sources[WARPS][PADDED_PLANE];
    __shared__ Word block_targets[WARPS][PLANE];
    const long long outline = this_outline();
    if (outline >= count) {
        return;
    }
    Word* source = block_sources[this_warp()];
    Word* target = block_targets[this_warp()];
    for (int word = this_lane(); word < PLANE; word += LANES) {
        target[word] = 0;
    }
    load_padded(planes + outline * PLANE, source);
    const Matrix matrix = matrices[outline];

    // One loop takes either the next word or the next pixel, so that lanes with busy words do not hold up the others.
    int word = this_lane() - LANES;
    Word unmoved = 0;
    while (true) {
        if (!unmoved) {
            word += LANES;
            if (word >= PLANE) {
                break;
            }
            unmoved = source[padded_word(word)];
        }
        if (unmoved) {
            move_pixel(source, word % WORDS * WORD_BITS + lowest_bit(unmoved), word / WORDS, matrix, target);
            unmoved &= unmoved - 1;  // clears the lowest bit
        }
    }
    __syncwarp();

    for (int word = this_lane(); word < PLANE; word += LANES) {
        moved[outline * PLANE + word] = target[word];
    }
}
