// Runs a kernel's threads as fibers: one block at a time, switching threads at each barrier.

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "cuda_runtime.h"

namespace {

using boost::context::fiber;

constexpr size_t kStackBytes = size_t{64} << 10;
constexpr unsigned kWarpLanes = emulator::kLanes;

fiber* scheduler = nullptr;
size_t progress = 0;

class Barrier {
 public:
  unsigned generation() const { return generation_; }

  /// The last to arrive runs on ahead of the others, as it may on a GPU.
  void wait(unsigned threads) {
    ++progress;
    const unsigned mine = generation_;
    if (++arrived_ == threads) {
      arrived_ = 0;
      ++generation_;
    }
    for (fiber* caller = scheduler; generation_ == mine; scheduler = caller) {
      *caller = std::move(*caller).resume();
    }
  }

 private:
  unsigned arrived_ = 0;
  unsigned generation_ = 0;
};

struct Warp {
  Barrier barrier;
  emulator::Offer offered[2][kWarpLanes] =
      {};  // alternating, since a lane may be one shuffle ahead
};

Barrier block_barrier;
std::vector<Warp> warps;

void run_block(const std::function<void()>& thread, bool backwards) {
  static boost::context::pooled_fixedsize_stack stacks(kStackBytes);
  warps.resize((blockDim.x + kWarpLanes - 1) / kWarpLanes);
  std::vector<fiber> threads;
  threads.reserve(blockDim.x);
  for (unsigned i = 0; i < blockDim.x; ++i) {
    threads.emplace_back(std::allocator_arg, stacks, [&thread](fiber&& caller) {
      scheduler = &caller;
      thread();
      ++progress;
      return std::move(caller);
    });
  }
  for (bool waiting = true; waiting;) {
    const size_t before = progress;
    waiting = false;
    for (unsigned i = 0; i < blockDim.x; ++i) {
      threadIdx.x = backwards ? blockDim.x - 1 - i : i;
      fiber& next = threads[threadIdx.x];
      if (next) next = std::move(next).resume();
      if (next) waiting = true;
    }
    if (progress == before) {
      std::fputs("emulator: only some threads reached a barrier or a shuffle\n", stderr);
      std::abort();
    }
  }
}

}  // namespace

void __syncthreads() {  // NOLINT(bugprone-reserved-identifier)
  block_barrier.wait(blockDim.x);
}

const emulator::Offer* emulator::exchange(const Offer& offer) {
  Warp& warp = warps[threadIdx.x / kWarpLanes];
  auto& offered = warp.offered[warp.barrier.generation() % 2];
  offered[threadIdx.x % kWarpLanes] = offer;
  warp.barrier.wait(kWarpLanes);
  return offered;
}

void emulator::run_grid(dim3 grid, dim3 block, const std::function<void()>& thread) {
  static unsigned blocks_run = 0;
  gridDim = grid;
  blockDim = block;
  for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
      // A period of three, so that a fixed sequence of launches meets both orders.
      run_block(thread, ++blocks_run % 3 == 0);
    }
  }
}
