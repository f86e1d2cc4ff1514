// Gets segments scored. It decides once for each run where: a short one in this backend, which
// then never waits for the engine, and long scans, batches and work for a named device in the
// engine.
#pragma once

#include "src/core/segment/packer.h"
#include "src/pg/offload/engine_search.h"

namespace akin::pg {

class Dispatcher {
 public:
  /// The segments that a run found gone, in ascending order, until the next run. Their
  /// replacements have yet to be searched, and some of their rows may have been offered.
  using Skipped = std::span<const uint32>;

  explicit Dispatcher(EngineLink& link) : backend_(link, run_), engine_(link, run_, backend_) {}

  /// Each search has its own sink.
  Skipped run(const RunRequest& request, std::span<CandidateSink* const> sinks);
  Skipped run(const RunRequest& request, CandidateSink& sink);

  /// The first half of run(). If the request is for the engine, that works on it meanwhile.
  void start(const RunRequest& request);
  /// The same for a segment that has a single use, and for all its rows. It must last until the
  /// end.
  void start(const PackedSegment& segment, const Search& search);
  /// The next call after a start.
  Skipped finish(std::span<CandidateSink* const> sinks);
  Skipped finish(CandidateSink& sink);

  /// How many searches like this one fit in a step.
  static size_t searches_in_a_step(const SegmentStore& store, const Search& search) {
    return EngineSearch::searches_in_a_step(store, search);
  }

  /// Raises the error for a named GPU that is absent, even if there will be nothing to score.
  void check_device();

  /// Loads as much of an index as the device may hold, and returns how many bytes that is.
  uint64 load(SegmentStore& store);

 private:
  struct SingleSegment final : SegmentStore {
    StoredSegment entry;
    Bytes bytes;
    std::unique_ptr<const SegmentSet> set;

    uint32 size() const override { return 1; }
    StoredSegment segment(uint32 /*number*/) const override { return entry; }
    const SegmentSet& set_of(Shape /*shape*/) override { return *set; }
    bool read(uint32 /*segment*/, size_t offset, std::span<std::byte> to, bool /*once*/) override {
      std::ranges::copy(bytes.subspan(offset, to.size()), to.begin());
      return true;
    }
  };

  void begin(const RunRequest& request, Bytes single_use = {});
  bool is_short() const;

  Run run_;
  SingleSegment single_;
  bool in_backend_ = false;
  BackendSearch backend_;
  EngineSearch engine_;
};

}  // namespace akin::pg
