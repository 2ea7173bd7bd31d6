// Measures outlines against dots: how far each dot is from the outline, and how long the outline is.
#include "planes.cuh"

constexpr int REACH = 7;                // distances are exact up to this many pixels
constexpr int FAR = REACH * REACH + 1;  // the squared distance of a dot that is out of reach
constexpr int DOT_BIT = 15;             // where a dot lies in the run of 32 pixels that is read around it

// The padding of a search's dots is at -1, -1.
struct alignas(8) Dot {
    int x;
    int y;
};

struct Lengths {
    int whole;
    int bare;  // the pixels that are far from every dot
};

// Along one row, from a place to the nearest set pixel on either side. It exceeds REACH if none is near.
__device__ int gap_in_row(const Word* padded, int place) {
    const int start = place - DOT_BIT;
    const Word run = __funnelshift_r(padded[word_of(start)], padded[word_of(start) + 1], start);
    const int to_left = __clz(run << (WORD_BITS - 1 - DOT_BIT));
    const int to_right = __clz(__brev(run >> DOT_BIT));
    return min(to_left, to_right);
}

__device__ int squared_distance(const Word* padded, Dot dot) {
    int nearest = FAR;
    if (!is_on_canvas(dot.x)) {
        return nearest;
    }
    for (int y = max(dot.y - REACH, 0); y <= min(dot.y + REACH, CANVAS - 1); y++) {
        const int across = gap_in_row(padded, place_of(dot.x, y));
        const int down = y - dot.y;
        nearest = min(nearest, down * down + (across <= REACH ? across * across : FAR));
    }
    return nearest;
}

// Every lane gets the total.
__device__ int sum_over_lanes(int value) {
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
}

__device__ Lengths count_pixels(const Word* padded, const Word* bare) {
    Lengths own = {0, 0};
    for (int word = this_lane(); word < PLANE; word += LANES) {
        const Word pixels = padded[padded_word(word)];
        own.whole += __popc(pixels);
        own.bare += __popc(pixels & bare[word]);
    }
    return {sum_over_lanes(own.whole), sum_over_lanes(own.bare)};
}

// Each search has `candidates` outlines and `width` dots.
// planes: (count, 160, 5). dots: (searches, width). bare: (searches, 160, 5).
// distances: (count, width), squared, written. lengths: (count), written.
extern "C" __global__ void __launch_bounds__(THREADS)
measure(const Word* planes, const Dot* dots, const Word* bare, int count, int candidates, int width,
        unsigned char* distances, Lengths* lengths) {
    __shared__ Word block_planes[WARPS][PADDED_PLANE];
    const long long outline = this_outline();
    if (outline >= count) {
        return;
    }
    const long long search = outline / candidates;
    Word* padded = block_planes[this_warp()];
    load_padded(planes + outline * PLANE, padded);

    for (int dot = this_lane(); dot < width; dot += LANES) {
        distances[outline * width + dot] = squared_distance(padded, dots[search * width + dot]);
    }
    const Lengths counted = count_pixels(padded, bare + search * PLANE);
    if (this_lane() == 0) {
        lengths[outline] = counted;
    }
}
