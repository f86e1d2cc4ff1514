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

fiber* scheduler = nullptr;

void run_block(const std::function<void()>& thread, bool backwards) {
  static boost::context::pooled_fixedsize_stack stacks(kStackBytes);
  std::vector<fiber> threads;
  for (unsigned i = 0; i < blockDim.x; ++i) {
    threads.emplace_back(std::allocator_arg, stacks, [&thread](fiber&& caller) {
      scheduler = &caller;
      thread();
      return std::move(caller);
    });
  }
  for (unsigned waiting = blockDim.x; waiting != 0;) {
    waiting = 0;
    for (unsigned i = 0; i < blockDim.x; ++i) {
      threadIdx.x = backwards ? blockDim.x - 1 - i : i;
      fiber& next = threads[threadIdx.x];
      next = std::move(next).resume();
      if (next) ++waiting;
    }
    if (waiting != 0 && waiting != blockDim.x) {
      std::fputs("emulator: only some threads of a block reached a barrier\n", stderr);
      std::abort();
    }
  }
}

}  // namespace

void __syncthreads() {  // NOLINT(bugprone-reserved-identifier)
  fiber* caller = scheduler;
  *caller = std::move(*caller).resume();
  scheduler = caller;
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
