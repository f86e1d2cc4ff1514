// Gets segments scored: by the engine where it can, and in this backend where it cannot or where
// the trip would cost more than the work. A search of sequences runs in steps of a fraction of a
// second, between which it can be cancelled and other queries get their turn.
#pragma once

#include "src/pg/executor/engine_link.h"
#include "src/pg/index/segments.h"

namespace akin::pg {

/// Takes the rows that a search finds.
class CandidateSink {
 public:
  virtual void offer(const Candidate& candidate) = 0;
  /// Rows with a greater bound are no longer wanted.
  virtual float limit() const { return INFINITY; }

 protected:
  ~CandidateSink() = default;
};

class Dispatcher {
 public:
  explicit Dispatcher(EngineLink& link) : link_(link) {}

  /// Searches each of the index's segments that has the search's shape. They are numbered as in
  /// the directory.
  void search(Relation index, const Directory& directory, const Search& search,
              CandidateSink& sink);

  /// Starts to search a segment that belongs to no index, and that must last until finish(), which
  /// is the next call. Meanwhile the caller can read more rows.
  void start(const PackedSegment& segment, const Search& search);
  void finish(CandidateSink& sink);

  /// Raises the error for a named GPU that is absent, even if there will be nothing to score.
  void check_device();

  /// Loads as much of an index as the device may hold, and returns how many bytes that is.
  uint64 load(Relation index, const Directory& directory);

 private:
  void begin(Relation index, const Directory& directory, const Search& search);
  void run_step(CandidateSink& sink);
  void offload(CandidateSink* sink);
  bool reply_is_sound(bool attached) const;
  void search_here(uint32 segment, CandidateSink& sink);
  Bytes read(uint32 segment);
  const DirectoryEntry& entry(uint32 segment) const { return (*directory_)[segment]; }

  EngineLink& link_;
  Relation index_ = nullptr;
  const Directory* directory_ = nullptr;
  Directory lone_entry_;  // with lone_bytes_, in place of an index
  Bytes lone_bytes_;
  protocol::SearchRequest request_;
  protocol::SearchReply reply_;
  std::vector<uint32> wanted_;    // all the segments to search
  std::vector<uint32> pending_;   // those that the request names
  std::vector<uint32> leftover_;  // those that the engine will not score
  std::vector<std::byte> segment_;
  bool small_ = false;
};

}  // namespace akin::pg
