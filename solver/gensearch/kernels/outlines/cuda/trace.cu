// From a 28 x 28 image to its outline: OpenCV's resize, blur and Canny, bit for bit.
//
// Each lane owns five rows of the canvas, and the warp sweeps them from left to right. One column at a time passes
// through the stages: resize, blur, Sobel's gradients, and keeping the ridges. Then hysteresis chooses among the ridges.
// Every loop over a lane's rows is unrolled, so that its arrays stay in registers.
#include "planes.cuh"

constexpr int SOURCE = 28;                         // pixels on an image's side
constexpr int SOURCE_WORDS = SOURCE * SOURCE / 4;  // an image is copied four pixels at a time
constexpr int ROWS = CANVAS / LANES;               // of the canvas, for each lane

// Each stage needs a column on either side of its own, so it runs one column ahead of the stage after it.
constexpr int SOBEL_LEAD = 1;
constexpr int RESIZE_LEAD = 3;
constexpr int WARM_UP = 2 * RESIZE_LEAD;  // columns that fill the stages before the first ridge can be judged

constexpr int NINTH = 7282;  // (x * NINTH) >> 16 is x / 9 for any x below 2^15
constexpr int TANGENT_BITS = 15;
constexpr int TAN_22_5 = 13573;                            // of 22.5 degrees, times 2^TANGENT_BITS
constexpr int TAN_67_5 = TAN_22_5 + (2 << TANGENT_BITS);   // likewise
constexpr int STEEPEST = 6;  // a gradient's strength is at most this many times the brightest pixel near it

// For one coordinate of the canvas: the two of the image that it lies between, and their weights out of 2048.
struct alignas(16) Tap {
    int first;
    int second;
    int first_weight;
    int second_weight;
};

// One column of a lane's rows, at 1 to ROWS, between the last row of the lane above and the first of the lane below.
struct Column {
    int at[ROWS + 2];

    // The first and the last lane have the canvas's border for a neighbour, and take the values given.
    __device__ void fetch_neighbours(int above_canvas, int below_canvas) {
        const int above = __shfl_up_sync(ALL_LANES, at[ROWS], 1);
        const int below = __shfl_down_sync(ALL_LANES, at[1], 1);
        at[0] = this_lane() == 0 ? above_canvas : above;
        at[ROWS + 1] = this_lane() == LANES - 1 ? below_canvas : below;
    }
};

struct Gradients {
    int across[ROWS];
    int down[ROWS];
    Column strength;
};

struct Span {
    int first;
    int last;
};

// The columns of the canvas where a gradient can exceed `low`. Dark margins have none, and are skipped.
__device__ Span bright_columns(const unsigned char* image, int low) {
    const int column = min(this_lane(), SOURCE - 1);
    int brightest = 0;
    for (int y = 0; y < SOURCE; y++) {
        brightest = max(brightest, (int)image[y * SOURCE + column]);
    }
    const Word bright = __ballot_sync(ALL_LANES, this_lane() < SOURCE && STEEPEST * brightest > low);
    if (!bright) {
        return {0, -1};
    }
    // Resizing spreads a pixel into the columns of the image on either side of it.
    const int first = (lowest_bit(bright) - 1) * CANVAS / SOURCE - 1;
    const int last = (highest_bit(bright) + 2) * CANVAS / SOURCE + 1;
    return {max(first, 0), min(last, CANVAS - 1)};
}

// Stage 1: a bilinear resize, with OpenCV's roundings. Each lane first widens one row of the image, for all to share.
__device__ Column resize(const unsigned char* image_row, Tap column_tap, const Tap (&row_taps)[ROWS]) {
    const int left = image_row[column_tap.first] * column_tap.first_weight;
    const int right = image_row[column_tap.second] * column_tap.second_weight;
    const int widened = (left + right) >> 4;
    Column resized;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const Tap tap = row_taps[row];
        const int upper = __shfl_sync(ALL_LANES, widened, tap.first) * tap.first_weight >> 16;
        const int lower = __shfl_sync(ALL_LANES, widened, tap.second) * tap.second_weight >> 16;
        resized.at[row + 1] = (upper + lower + 2) >> 2;
    }
    resized.fetch_neighbours(resized.at[2], resized.at[ROWS - 1]);  // the blur reflects the border
    return resized;
}

// Stage 2: the rounded mean of 3 x 3 pixels. It is given a column, and returns the one before it.
struct Blur {
    int left_sums[ROWS];
    int middle_sums[ROWS];

    __device__ Column advance(const Column& resized) {
        Column blurred;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const int right_sum = resized.at[row] + resized.at[row + 1] + resized.at[row + 2];
            blurred.at[row + 1] = (left_sums[row] + middle_sums[row] + right_sum + 4) * NINTH >> 16;
            left_sums[row] = middle_sums[row];
            middle_sums[row] = right_sum;
        }
        blurred.fetch_neighbours(blurred.at[1], blurred.at[ROWS]);  // Sobel's filter repeats the border
        return blurred;
    }
};

// Stage 3: Sobel's gradients. It is given a column, and returns the one before it, which has no strength off the canvas.
struct Sobel {
    int left_sums[ROWS];
    int middle_sums[ROWS];
    int left_slopes[ROWS];
    int middle_slopes[ROWS];

    __device__ Gradients advance(const Column& blurred, bool has_strength) {
        Gradients gradients;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const int right_sum = blurred.at[row] + 2 * blurred.at[row + 1] + blurred.at[row + 2];
            const int right_slope = blurred.at[row + 2] - blurred.at[row];
            gradients.across[row] = right_sum - left_sums[row];
            gradients.down[row] = left_slopes[row] + 2 * middle_slopes[row] + right_slope;
            gradients.strength.at[row + 1] = (abs(gradients.across[row]) + abs(gradients.down[row])) * has_strength;
            left_sums[row] = middle_sums[row];
            middle_sums[row] = right_sum;
            left_slopes[row] = middle_slopes[row];
            middle_slopes[row] = right_slope;
        }
        gradients.strength.fetch_neighbours(0, 0);
        return gradients;
    }
};

// Stage 4: a pixel is on a ridge if it is stronger than its two neighbours along its gradient. This gives the strength
// that it must exceed. A tie goes to the left or the upper pixel, and on a diagonal to neither.
__device__ int strongest_rival(const Column& left, const Gradients& here, const Column& right, int row) {
    const int above = row;
    const int level = row + 1;
    const int below = row + 2;
    const int run = abs(here.across[row]);
    const int rise = abs(here.down[row]) << TANGENT_BITS;
    const bool have_same_sign = (here.across[row] ^ here.down[row]) >= 0;
    int rival = have_same_sign ? max(left.at[above], right.at[below]) : max(right.at[above], left.at[below]);
    if (rise < run * TAN_22_5) {
        rival = max(left.at[level], right.at[level] - 1);
    }
    if (rise > run * TAN_67_5) {
        rival = max(here.strength.at[above], here.strength.at[below] - 1);
    }
    return rival;
}

// Stages 1 to 4. In the lane's rows, which come blank, it marks the ridges above `low` as weak, and above `high` as strong.
__device__ void find_ridges(const unsigned char* image, const Tap* taps, int low, int high, Word* weak, Word* strong) {
    const Span span = bright_columns(image, low);
    const unsigned char* image_row = image + min(this_lane(), SOURCE - 1) * SOURCE;
    Tap row_taps[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        row_taps[row] = taps[this_lane() * ROWS + row];
    }

    Blur blur = {};
    Sobel sobel = {};
    Column left = {};
    Gradients here = {};
    Word weak_bits[ROWS] = {};
    Word strong_bits[ROWS] = {};
#pragma unroll 2
    for (int x = span.first - WARM_UP; x <= span.last; x++) {
        // The outermost resized columns are all alike, so repeating them also reflects them.
        const Tap column_tap = taps[min(max(x + RESIZE_LEAD, 0), CANVAS - 1)];
        const Column resized = resize(image_row, column_tap, row_taps);
        const Column blurred = blur.advance(resized);
        const Gradients right = sobel.advance(blurred, is_on_canvas(x + SOBEL_LEAD));

        const bool is_warm = x >= span.first;
        const Word mask = is_warm ? mask_of(x) : 0;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const int strength = here.strength.at[row + 1];
            if (strength > max(strongest_rival(left, here, right.strength, row), low)) {
                weak_bits[row] |= mask;
            }
            if (strength > high) {
                strong_bits[row] |= mask;
            }
        }
        left = here.strength;
        here = right;

        const bool ends_word = bit_of(x) == WORD_BITS - 1 || x == span.last;
        if (is_warm && ends_word) {
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                weak[row * WORDS + word_of(x)] = weak_bits[row];
                strong[row * WORDS + word_of(x)] = weak_bits[row] & strong_bits[row];
                weak_bits[row] = 0;
                strong_bits[row] = 0;
            }
        }
    }
}

// One round of hysteresis: the weak pixels that touch the outline join it. Gives whether any did, in this lane.
__device__ bool grow(Word (&outline)[ROWS][WORDS], const Word (&weak)[ROWS][WORDS]) {
    Word from_lane_above[WORDS];
    Word from_lane_below[WORDS];
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
        const Word above = __shfl_up_sync(ALL_LANES, outline[ROWS - 1][word], 1);
        const Word below = __shfl_down_sync(ALL_LANES, outline[0][word], 1);
        from_lane_above[word] = this_lane() == 0 ? 0 : above;
        from_lane_below[word] = this_lane() == LANES - 1 ? 0 : below;
    }
    Word joined = 0;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        Word tall[WORDS + 2] = {};  // the outline, spread up and down, between two blank words
#pragma unroll
        for (int word = 0; word < WORDS; word++) {
            const Word above = row > 0 ? outline[row - 1][word] : from_lane_above[word];
            const Word below = row < ROWS - 1 ? outline[row + 1][word] : from_lane_below[word];
            tall[word + 1] = above | outline[row][word] | below;
        }
#pragma unroll
        for (int word = 0; word < WORDS; word++) {
            const Word middle = tall[word + 1];
            const Word touching = left_neighbours(tall[word], middle) | middle | right_neighbours(middle, tall[word + 2]);
            const Word grown = touching & weak[row][word];
            joined |= grown ^ outline[row][word];
            outline[row][word] = grown;
        }
    }
    return joined != 0;
}

// Stage 5: hysteresis. The lane's strong ridges grow along the weak ones, until no lane's do.
__device__ void extend_strong_ridges(const Word* weak_rows, Word* strong_rows) {
    Word outline[ROWS][WORDS];
    Word weak[ROWS][WORDS];
#pragma unroll
    for (int at = 0; at < ROWS * WORDS; at++) {
        outline[at / WORDS][at % WORDS] = strong_rows[at];
        weak[at / WORDS][at % WORDS] = weak_rows[at];
    }
    bool has_grown = true;
    while (has_grown) {
        has_grown = __any_sync(ALL_LANES, grow(outline, weak));
    }
#pragma unroll
    for (int at = 0; at < ROWS * WORDS; at++) {
        strong_rows[at] = outline[at / WORDS][at % WORDS];
    }
}

// images: (count, 28, 28) bytes. taps: (160). low, high: Canny's thresholds. planes: (count, 160, 5), written.
extern "C" __global__ void __launch_bounds__(THREADS)
trace(const Word* images, const Tap* taps, int low, int high, int count, Word* planes) {
    __shared__ Word block_images[WARPS][SOURCE_WORDS];
    __shared__ Word block_weak[WARPS][PLANE];
    __shared__ Word block_strong[WARPS][PLANE];
    const long long outline = this_outline();
    if (outline >= count) {
        return;
    }
    Word* image = block_images[this_warp()];
    Word* strong = block_strong[this_warp()];
    Word* weak_rows = block_weak[this_warp()] + this_lane() * ROWS * WORDS;
    Word* strong_rows = strong + this_lane() * ROWS * WORDS;

    for (int word = this_lane(); word < SOURCE_WORDS; word += LANES) {
        image[word] = images[outline * SOURCE_WORDS + word];
    }
    for (int word = 0; word < ROWS * WORDS; word++) {
        weak_rows[word] = 0;
        strong_rows[word] = 0;
    }
    __syncwarp();

    find_ridges((const unsigned char*)image, taps, low, high, weak_rows, strong_rows);
    extend_strong_ridges(weak_rows, strong_rows);
    __syncwarp();

    for (int word = this_lane(); word < PLANE; word += LANES) {
        planes[outline * PLANE + word] = strong[word];
    }
}
