// A search of sequences on the host's processors that runs a slice at a time. One batch against a
// long query takes seconds, so its threads wait inside the kernel while the engine serves others.
//
// Those threads are its own, and touch nothing of the engine's but the segments and the searches.
#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "src/core/search.h"

namespace akin::engine {

class SlicedSearch {
 public:
  /// Its first slice starts at once. The segments and the searches must outlive it.
  SlicedSearch(size_t threads, std::span<const PlacedSegment> segments,
               std::span<const Search* const> searches);
  /// An unfinished search is unwound from its pauses.
  ~SlicedSearch();

  /// Runs a slice, and returns the results if it was the last. Throws what the search throws.
  std::optional<SearchResults> resume();

 private:
  enum class State : uint32_t { kRunning, kPaused, kCancelled };

  void set(State state);
  void pause() const;

  std::atomic<State> state_ = State::kRunning;
  std::future<SearchResults> results_;  // last, since its destructor waits for the threads
};

}  // namespace akin::engine
