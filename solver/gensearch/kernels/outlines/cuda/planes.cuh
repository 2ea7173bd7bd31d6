// What the kernels share: outlines as planes of bits, and the rule that one warp works on one outline.
// The threads of a warp, its lanes, exchange values by shuffles and votes, and never wait for a whole block.
#pragma once

using Word = unsigned int;  // 32 pixels of a row; the lowest bit is the leftmost

constexpr int WORD_BITS = 32;
constexpr int CANVAS = 160;                // pixels on an outline's side
constexpr int WORDS = CANVAS / WORD_BITS;  // in a row
constexpr int PLANE = CANVAS * WORDS;      // words in an outline

constexpr int LANES = 32;  // threads in a warp
constexpr int WARPS = 4;   // in a block; launching.py has the same number
constexpr int THREADS = LANES * WARPS;
constexpr Word ALL_LANES = 0xFFFFFFFF;

__device__ int this_lane() { return threadIdx.x % LANES; }
__device__ int this_warp() { return threadIdx.x / LANES; }
__device__ long long this_outline() { return (long long)blockIdx.x * WARPS + this_warp(); }

// A negative coordinate becomes a huge one, so one comparison checks both ends.
__device__ bool is_on_canvas(int coordinate) { return (unsigned)coordinate < CANVAS; }

// Where a pixel lies in a plane. The shift and the mask divide by WORD_BITS, and cost less than signed division.
__device__ int word_of(int x) { return x >> 5; }
__device__ int bit_of(int x) { return x & 31; }
__device__ Word mask_of(int x) { return 1u << bit_of(x); }

__device__ int lowest_bit(Word bits) { return __ffs(bits) - 1; }
__device__ int highest_bit(Word bits) { return WORD_BITS - 1 - __clz(bits); }

// For each pixel of a word, its neighbour on the left or on the right. One of these lies in the next word.
__device__ Word left_neighbours(Word before, Word word) { return __funnelshift_l(before, word, 1); }
__device__ Word right_neighbours(Word word, Word after) { return __funnelshift_r(word, after, 1); }

// A padded plane has a blank word after each row, and a blank row above and below, so that reading a pixel's
// neighbours needs no bounds. A "place" is the number of a pixel's bit in it.
constexpr int PADDED_WORDS = WORDS + 1;
constexpr int PADDED_PLANE = (CANVAS + 2) * PADDED_WORDS + 2;
constexpr int STRIDE = WORD_BITS * PADDED_WORDS;  // from a place to the one below it
constexpr int ORIGIN = STRIDE + WORD_BITS;        // the place of the top left pixel

__device__ int padded_word(int word) { return ORIGIN / WORD_BITS + word + word / WORDS; }
__device__ int place_of(int x, int y) { return ORIGIN + y * STRIDE + x; }
__device__ bool is_set(const Word* padded, int place) { return padded[word_of(place)] >> bit_of(place) & 1; }

// The whole warp copies a plane into a padded one in shared memory.
__device__ void load_padded(const Word* plane, Word* padded) {
    for (int word = this_lane(); word < PADDED_PLANE; word += LANES) {
        padded[word] = 0;
    }
    __syncwarp();
    for (int word = this_lane(); word < PLANE; word += LANES) {
        padded[padded_word(word)] = plane[word];
    }
    __syncwarp();
}
