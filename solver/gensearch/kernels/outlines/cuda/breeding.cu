// The kernels of gensearch/breeding/cuda.py. One warp makes one child, and its lanes take the genes in turn.
// Products and sums are rounded one at a time, as the CPU rounds them: __fmul_rn and __fadd_rn are never fused.
#pragma once
#include "planes.cuh"

constexpr int RANDOM_LEVELS = 1 << 16;

// A search's random numbers, as `Draws` in randomness.py makes them. Any of them can be had without those before it.
struct RandomStream {
    unsigned long long key;

    static constexpr unsigned long long GOLDEN = 0x9E3779B97F4A7C15ull;

    // SplitMix64.
    __device__ unsigned long long word(long long place) const {
        unsigned long long bits = key + (place + 1) * GOLDEN;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
        return bits ^ bits >> 31;
    }

    // 16 signed bits. A word gives four draws.
    __device__ int draw(long long place) const { return (short)(word(place / 4) >> place % 4 * 16); }

    // From 0 to limit - 1, by torch's remainder, which is never negative.
    __device__ int below(int limit, long long place) const {
        const int remainder = (long long)word(place) % limit;
        return remainder < 0 ? remainder + limit : remainder;
    }

    __device__ RandomStream after_words(long long count) const { return {key + count * GOLDEN}; }
    __device__ RandomStream after_draws(long long count) const { return after_words((count + 3) / 4); }
};

// The child that this thread's warp makes.
struct Child {
    long long row;  // among the children of all searches
    long long search;
    long long number;  // within its search
    int lane;

    __device__ Child(int child_count) {
        row = (long long)blockIdx.x * WARPS + threadIdx.x / 32;
        search = row / child_count;
        number = row % child_count;
        lane = threadIdx.x % 32;
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS)
drift(const float* parents, const long long* kinds, const float* kept, const float* spread,
      const unsigned long long* keys, const float* quantiles, int searches, int parent_count, int child_count,
      int kind_count, int genes, int fixed_genes, float* children) {
    const Child child(child_count);
    if (child.search >= searches) return;
    const RandomStream steps{keys[child.search]};
    const float* parent = parents + (child.search * parent_count + child.number % parent_count) * genes;
    const long long factors = (child.search * kind_count + kinds[child.row]) * genes;
    for (int gene = child.lane; gene < genes; gene += 32) {
        float value = parent[gene];
        if (gene >= fixed_genes) {
            const int draw = steps.draw(child.number * (genes - fixed_genes) + gene - fixed_genes);
            const float step = __fmul_rn(quantiles[draw + RANDOM_LEVELS / 2], spread[factors + gene]);
            value = __fadd_rn(__fmul_rn(value, kept[factors + gene]), step);
        }
        children[child.row * genes + gene] = value;
    }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
crossover(const float* parents, const unsigned long long* keys, int mixing_threshold, int searches, int parent_count,
          int child_count, int genes, float* children) {
    const Child child(child_count);
    if (child.search >= searches) return;
    const RandomStream firsts{keys[child.search]};
    const RandomStream others = firsts.after_words(child_count);
    const RandomStream mixings = others.after_words(child_count);
    const RandomStream choices = mixings.after_draws(child_count);

    const int first = firsts.below(parent_count, child.number);
    const int other = (first + 1 + others.below(max(parent_count - 1, 1), child.number)) % parent_count;
    const int second = mixings.draw(child.number) < mixing_threshold ? other : first;
    for (int gene = child.lane; gene < genes; gene += 32) {
        const int parent = choices.draw(child.number * genes + gene) < 0 ? first : second;
        children[child.row * genes + gene] = parents[(child.search * parent_count + parent) * genes + gene];
    }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
mutate(const float* children, const unsigned long long* keys, const float* step_range, int threshold, int searches,
       int child_count, int genes, float* mutants) {
    const Child child(child_count);
    if (child.search >= searches) return;
    const RandomStream sizes{keys[child.search]};
    const RandomStream chances = sizes.after_draws((long long)child_count * genes);
    for (int gene = child.lane; gene < genes; gene += 32) {
        const long long place = child.number * genes + gene;
        const float centred = (sizes.draw(place) + 0.5f) / RANDOM_LEVELS;  // exact, from -0.5 to 0.5
        const float step = __fmul_rn(__fmul_rn(centred, *step_range), chances.draw(place) < threshold);
        mutants[child.row * genes + gene] = __fadd_rn(children[child.row * genes + gene], step);
    }
}
