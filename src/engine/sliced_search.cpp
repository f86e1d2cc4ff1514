#include "src/engine/sliced_search.h"

#include "kernels/cpu/device.h"
#include "src/engine/sliced_job.h"

namespace akin::engine {

SlicedSearch::SlicedSearch(size_t threads, std::span<const PlacedSegment> segments,
                           std::span<const Search* const> searches)
    : results_(std::async(std::launch::async, [this, threads, segments, searches] {
        kernels::cpu::CpuDevice device(threads, [this] { pause(); });
        return search(device, segments, searches);
      })) {}

SlicedSearch::~SlicedSearch() {
  set(State::kCancelled);
}

std::optional<SearchResults> SlicedSearch::resume() {
  set(State::kRunning);
  if (results_.wait_for(std::chrono::duration<double, std::milli>(kSliceMs)) ==
      std::future_status::ready)
    return results_.get();
  set(State::kPaused);
  return std::nullopt;
}

void SlicedSearch::set(State state) {
  state_ = state;
  state_.notify_all();
}

void SlicedSearch::pause() const {
  if (state_ == State::kPaused) state_.wait(State::kPaused);
  if (state_ == State::kCancelled) throw Cancelled();
}

}  // namespace akin::engine
