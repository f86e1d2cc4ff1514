// Searches of the same segments, run as one product on each device that holds some of them.
#pragma once

#include "src/engine/device_pool.h"

namespace akin::engine {

/// `attachment` goes with a lone request. A reply has the best rows of each device.
std::vector<protocol::SearchReply> spread_search(
    DevicePool& pool, std::span<const protocol::SearchRequest* const> requests,
    protocol::Bytes attachment);

class SpreadSearch;

/// A request with a long query. The GPUs do their parts at once, and the host its own in slices.
class LongSearch {
 public:
  /// The memory that a request holds between slices: none, unless it has a long query.
  static uint64_t working_bytes(const protocol::SearchRequest& request, size_t threads);

  /// The message holds the request's attachment.
  LongSearch(DevicePool& pool, protocol::SearchRequest request, protocol::Message message);
  ~LongSearch();

  /// Runs a slice, and returns the reply if it was the last.
  std::optional<protocol::SearchReply> resume();

 private:
  DeviceState& host_;
  protocol::SearchRequest request_;
  protocol::Message message_;
  std::unique_ptr<SpreadSearch> spread_;
  protocol::Outcome outcome_;
};

}  // namespace akin::engine
