// Suzuki and Abe's border following, in the order of OpenCV's findContours: when a walk along an outline's contours
// first touches each dot, and how many contours there are.
//
// The whole warp takes each step together: a lane looks at one neighbour, and a vote chooses the way on.
#include "planes.cuh"

// A visit is a contour's rank times LONGEST_CONTOUR, plus the step. OpenCV lists the contour that it found last first.
constexpr int LONGEST_CONTOUR = 1 << 17;
constexpr int MOST_CONTOURS = (1 << 14) - 1;

// The ways to a pixel's neighbours, anticlockwise. Ways are counted on past a full turn.
enum Way { RIGHT, UP_RIGHT, UP, UP_LEFT, LEFT, DOWN_LEFT, DOWN, DOWN_RIGHT, WAYS };

__device__ int within_turn(int way) { return way & (WAYS - 1); }

// From a place to its neighbour.
__device__ int offset_of(int way) {
    const int across = (way < UP || way > DOWN) - (way > UP && way < DOWN);
    const int down = (way > LEFT) - (way > RIGHT && way < LEFT);
    return across + STRIDE * down;
}

// What one warp works on.
struct Walker {
    const Word* padded;
    Word* left_edges;      // a plane of the pixels where an outer border may still start
    Word* right_edges;     // likewise for the border of a hole
    const short* nearest;  // (160, 160): the dot that each pixel touches, or -1
    int* visits;
    int width;       // the number of dots
    int own_offset;  // to the neighbour that this lane looks at

    // A border may start at a pixel that has a blank on its left, or on its right.
    __device__ void find_edges() const {
        for (int word = this_lane(); word < PLANE; word += LANES) {
            const Word* pixels = padded + padded_word(word);
            left_edges[word] = pixels[0] & ~left_neighbours(pixels[-1], pixels[0]);
            right_edges[word] = pixels[0] & ~right_neighbours(pixels[0], pixels[1]);
        }
        __syncwarp();
    }

    // A bit for each way that leads to a set pixel. The 32 lanes give four whole turns, so a search needs no wrapping.
    __device__ Word neighbours_of(int place) const {
        return __ballot_sync(ALL_LANES, is_set(padded, place + own_offset));
    }

    __device__ int neighbour_of(int place, int way) const { return place + __shfl_sync(ALL_LANES, own_offset, way); }

    // No later border starts at an edge that this one has passed, and the dot that is touched here has been visited.
    __device__ void record_step(int place, bool passes_right_edge, int visit) const {
        const int x = (place - ORIGIN) % STRIDE;
        const int y = (place - ORIGIN) / STRIDE;
        const int dot = nearest[y * CANVAS + x];
        atomicAnd(&left_edges[y * WORDS + word_of(x)], ~mask_of(x));
        if (passes_right_edge) {
            atomicAnd(&right_edges[y * WORDS + word_of(x)], ~mask_of(x));
        }
        if (dot >= 0 && dot < width) {
            atomicMin(&visits[dot], visit);
        }
    }

    // Follows one border from `start`, whose neighbour in the way `blank` is not set, until it closes.
    __device__ void follow_border(int start, int blank, int first_visit) const {
        // The border ends at the first neighbour that is set, going clockwise from the blank.
        const int turns_back = __clz(neighbours_of(start) << (WORD_BITS - 1 - WAYS - blank));
        int back = within_turn(blank - turns_back);
        const int last = neighbour_of(start, back);

        int place = start;
        bool is_closed = false;
        for (int visit = first_visit; !is_closed; visit += LANES) {
            // Each lane keeps one of the next 32 steps, and then all record theirs at once.
            int kept = 0;  // twice the step's place, and 1 if it passes a right edge
            int steps = 0;
            do {
                const Word neighbours = neighbours_of(place);
                const bool is_alone = !neighbours;
                const int ahead = back + __ffs(neighbours >> (back + 1));  // the first that is set, anticlockwise
                const int next = neighbour_of(place, ahead);
                if (this_lane() == steps) {
                    kept = 2 * place + (ahead > WAYS + RIGHT || is_alone);
                }
                is_closed = is_alone || (place == last && next == start);
                place = next;
                back = within_turn(ahead + WAYS / 2);
                steps++;
            } while (steps < LANES && !is_closed);
            if (this_lane() < steps) {
                record_step(kept / 2, kept & 1, visit + this_lane());
            }
        }
        __syncwarp();
    }

    // Follows every border, taking their starts in raster order. Gives their number.
    __device__ int follow_all_borders() const {
        int found = 0;
        int scanned = 0;  // words, in which no border starts any more
        while (scanned < PLANE) {
            const int own_word = scanned + this_lane();
            const Word lanes_with_starts = __ballot_sync(ALL_LANES, left_edges[own_word] | right_edges[own_word]);
            if (!lanes_with_starts) {
                scanned += LANES;
                continue;
            }
            const int word = scanned + lowest_bit(lanes_with_starts);
            const int bit = lowest_bit(left_edges[word] | right_edges[word]);
            const bool is_outer = left_edges[word] >> bit & 1;
            __syncwarp();
            if (this_lane() == 0) {
                Word* edges = is_outer ? left_edges : right_edges;
                edges[word] &= ~mask_of(bit);
            }
            __syncwarp();

            found++;
            const int start = WORD_BITS * padded_word(word) + bit;
            follow_border(start, is_outer ? LEFT : RIGHT, (MOST_CONTOURS - found) * LONGEST_CONTOUR);
        }
        return found;
    }
};

// Each search has `candidates` outlines and `width` dots.
// planes: (count, 160, 5). nearest: (searches, 160, 160).
// visits: (count, width), which comes filled with the largest int and is lowered. contours: (count), written.
extern "C" __global__ void __launch_bounds__(THREADS)
walk(const Word* planes, const short* nearest, int count, int candidates, int width, int* visits, int* contours) {
    __shared__ Word block_planes[WARPS][PADDED_PLANE];
    __shared__ Word block_left_edges[WARPS][PLANE];
    __shared__ Word block_right_edges[WARPS][PLANE];
    const long long outline = this_outline();
    if (outline >= count) {
        return;
    }
    const long long search = outline / candidates;
    load_padded(planes + outline * PLANE, block_planes[this_warp()]);

    Walker walker;
    walker.padded = block_planes[this_warp()];
    walker.left_edges = block_left_edges[this_warp()];
    walker.right_edges = block_right_edges[this_warp()];
    walker.nearest = nearest + search * CANVAS * CANVAS;
    walker.visits = visits + outline * width;
    walker.width = width;
    walker.own_offset = offset_of(within_turn(this_lane()));

    walker.find_edges();
    const int found = walker.follow_all_borders();
    if (this_lane() == 0) {
        contours[outline] = found;
    }
}
