#include "src/core/execution_context.h"

#include <algorithm>
#include <cassert>

#include "kernels/stopwatch.h"

namespace akin {
namespace {
constexpr double kStepMs = 5;
}

void ExecutionContext::in_parallel(size_t count, size_t grain, const Range& task) {
  assert(grain > 0);
  if (count <= grain) {
    if (count > 0) task(0, count);
    return pause();
  }
  for (std::atomic<size_t> next = 0; next < count; pause()) {
    const kernels::Stopwatch step;
    const size_t tasks = std::min(threads().size(), kernels::groups_for(count - next, grain));
    threads().run(tasks, [&](size_t /*task*/, size_t /*thread*/) {
      do {
        const size_t first = next.fetch_add(grain);
        if (first >= count) return;
        task(first, std::min(count, first + grain));
      } while (step.ms() < kStepMs);
    });
  }
}

void ExecutionContext::in_steps(size_t count, size_t cost, size_t& step_cost, const Range& step) {
  assert(cost > 0);
  for (size_t first = 0; first < count; pause()) {
    const size_t items = step_cost / cost + 1;
    const size_t last = std::min(count, first + items);
    const kernels::Stopwatch stopwatch;
    step(first, last);
    const double ms = stopwatch.ms();
    if (ms < kStepMs && last - first == items) step_cost *= 2;
    if (ms > 8 * kStepMs) step_cost = step_cost / 2 + 1;
    first = last;
  }
}

std::vector<uint32_t> ExecutionContext::positions(size_t count) {
  std::vector<uint32_t> numbers;
  numbers.reserve(count);
  for_each(count, [&](size_t i) { numbers.push_back(i); });
  return numbers;
}

std::vector<float> ExecutionContext::copy_of(std::span<const float> values) {
  std::vector<float> copy;
  copy.reserve(values.size());
  for (; copy.size() < values.size(); pause()) {
    const auto piece =
        values.subspan(copy.size(), std::min(kPieceValues, values.size() - copy.size()));
    copy.insert(copy.end(), piece.begin(), piece.end());
  }
  return copy;
}

}  // namespace akin
