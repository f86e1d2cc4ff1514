// Gets segments scored: by the engine where it can, and in this backend where it cannot or where
// the trip would cost more than the work. Only a named GPU that fails makes the query fail.
#pragma once

#include "kernels/cpu/device.h"
#include "kernels/selector.h"
#include "src/pg/executor/statistics.h"
#include "src/pg/index/segments.h"
#include "src/protocol/messages.h"

namespace akin::pg {

using Best = kernels::Selector<Candidate>;

class Dispatcher {
 public:
  /// Offers `best` the best rows of each of the index's segments that has the query's dimensions.
  /// They are numbered as in the directory.
  void search(Relation index, const Directory& directory, const Search& search, Best& best);

  /// The best rows of a segment that belongs to no index. They last until the next call.
  std::span<const Candidate> search(const PackedSegment& segment, const Search& search);

  /// Raises the error for a named GPU that is absent, even if there will be nothing to score.
  void check_device();

  /// Loads as much of an index as the device may hold, and returns how many bytes that is.
  uint64 load(Relation index, const Directory& directory);

  SearchStatistics statistics;

 private:
  void begin(const Search* search);
  void list_pending(const Directory& directory, size_t dims);
  void offload(Relation index, const Directory& directory, Best* best);
  bool ask(protocol::Bytes attachment);
  bool reply_is_in_range(const Directory& directory) const;
  void search_here(std::span<const std::byte> segment, const Search& search);
  std::span<const std::byte> read(Relation index, const DirectoryEntry& entry);

  protocol::SearchRequest request_;
  protocol::SearchReply reply_;
  std::vector<uint32> pending_;   // the segments that the request names
  std::vector<uint32> leftover_;  // the segments that the engine will not score
  std::vector<std::byte> segment_;
  std::optional<kernels::cpu::CpuDevice> here_;
};

}  // namespace akin::pg
