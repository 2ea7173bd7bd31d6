// Runs the CUDA C kernels on a CPU. A warp is 32 coroutines, which take turns at every shuffle, vote and sync.
// Warps run one after another, which is enough because no kernel shares anything between two of them.
#undef _FORTIFY_SOURCE  // it forbids a jump to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <tuple>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
using std::abs;
using std::max;
using std::min;

struct Index {
    int x;
};
static Index threadIdx;
static Index blockIdx;

namespace emulator {

constexpr int LANES = 32;
constexpr int STACK_BYTES = 1 << 16;

// A lane starts by setcontext. After that it is resumed by _longjmp, which is far quicker, as it makes no system call.
ucontext_t starts[LANES];
jmp_buf scheduler;
jmp_buf lanes[LANES];
char stacks[LANES][STACK_BYTES];
unsigned offered[2][LANES];  // two buffers, since one lane may be a turn ahead of the others
unsigned turns[LANES];
int running_lanes;
std::function<void()> kernel_call;

int lane() { return threadIdx.x % LANES; }

// Every lane offers a value, and gets all 32.
const unsigned* exchange(unsigned value) {
    unsigned* values = offered[turns[lane()]++ % 2];
    values[lane()] = value;
    if (!_setjmp(lanes[lane()])) {
        _longjmp(scheduler, 1);
    }
    return values;
}

void run_lane() {
    kernel_call();
    running_lanes--;
    _longjmp(scheduler, 1);
}

// Runs the current lane up to its next exchange, or to its end.
void take_turn() {
    if (_setjmp(scheduler)) {
        return;
    }
    if (turns[lane()] == 0) {
        setcontext(&starts[lane()]);
    }
    _longjmp(lanes[lane()], 1);
}

// Gives false if some lanes ended while others waited for them, which would hang a GPU.
bool run_warp(int first_thread) {
    for (int lane = 0; lane < LANES; lane++) {
        getcontext(&starts[lane]);
        starts[lane].uc_stack.ss_sp = stacks[lane];
        starts[lane].uc_stack.ss_size = STACK_BYTES;
        makecontext(&starts[lane], run_lane, 0);
        turns[lane] = 0;
    }
    running_lanes = LANES;
    while (running_lanes == LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            threadIdx.x = first_thread + lane;
            take_turn();
        }
    }
    return running_lanes == 0;
}

// Each of `values` holds a parameter in 64 bits, and `sizes` says how many bytes a real launch would pass for it.
template <class... Parameters>
const char* launch(void (*kernel)(Parameters...), int blocks, int threads, int count, const long long* values,
                   const int* sizes) {
    const int wanted_sizes[] = {sizeof(Parameters)...};
    if (count != sizeof...(Parameters) || std::memcmp(sizes, wanted_sizes, sizeof wanted_sizes)) {
        return "the kernel takes other parameters";
    }
    const std::tuple<Parameters...> arguments{(Parameters)*values++...};
    kernel_call = [&] { std::apply(kernel, arguments); };
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (int first_thread = 0; first_thread < threads; first_thread += LANES) {
            if (!run_warp(first_thread)) {
                return "some lanes ended while others waited for them";
            }
        }
    }
    return nullptr;
}

}  // namespace emulator

// CUDA's intrinsics, as its programming guide defines them.

static void __syncwarp() { emulator::exchange(0); }

static int __shfl_sync(unsigned, int value, int from) { return emulator::exchange(value)[from & 31]; }

static int __shfl_xor_sync(unsigned all, int value, int mask) { return __shfl_sync(all, value, emulator::lane() ^ mask); }

static int __shfl_up_sync(unsigned all, int value, int by) {
    const int lane = emulator::lane();
    return __shfl_sync(all, value, lane >= by ? lane - by : lane);
}

static int __shfl_down_sync(unsigned all, int value, int by) {
    const int lane = emulator::lane();
    return __shfl_sync(all, value, lane + by < emulator::LANES ? lane + by : lane);
}

static unsigned __ballot_sync(unsigned, int vote) {
    const unsigned* votes = emulator::exchange(vote != 0);
    unsigned bits = 0;
    for (int lane = 0; lane < emulator::LANES; lane++) {
        bits |= votes[lane] << lane;
    }
    return bits;
}

static int __any_sync(unsigned all, int vote) { return __ballot_sync(all, vote) != 0; }
static int __ffs(unsigned bits) { return __builtin_ffs(bits); }
static int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
static int __popc(unsigned bits) { return __builtin_popcount(bits); }

static unsigned __brev(unsigned bits) {
    unsigned reversed = 0;
    for (int at = 0; at < 32; at++) {
        reversed |= (bits >> at & 1) << (31 - at);
    }
    return reversed;
}

static unsigned long long side_by_side(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }
static unsigned __funnelshift_l(unsigned low, unsigned high, int by) { return side_by_side(low, high) << (by & 31) >> 32; }
static unsigned __funnelshift_r(unsigned low, unsigned high, int by) { return side_by_side(low, high) >> (by & 31); }
static void atomicOr(unsigned* at, unsigned bits) { *at |= bits; }
static void atomicAnd(unsigned* at, unsigned bits) { *at &= bits; }
static void atomicMin(int* at, int value) { *at = min(*at, value); }

// The build forbids fused multiply-adds, so each of these rounds by itself.
static float __fmul_rn(float left, float right) { return left * right; }
static float __fadd_rn(float left, float right) { return left + right; }

#include "breeding.cu"
#include "measure.cu"
#include "move.cu"
#include "trace.cu"
#include "walk.cu"

// Each gives null, or what went wrong.
#define LAUNCHER(kernel)                                                                                            \
    extern "C" const char* launch_##kernel(int blocks, int threads, int count, long long* values, int* sizes) {    \
        return emulator::launch(kernel, blocks, threads, count, values, sizes);                                    \
    }
LAUNCHER(trace)
LAUNCHER(move)
LAUNCHER(measure)
LAUNCHER(walk)
LAUNCHER(drift)
LAUNCHER(crossover)
LAUNCHER(mutate)
