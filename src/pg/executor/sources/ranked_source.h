// Rows in order of their bounds, from a source that never runs dry before the table does.
//
// It works in rounds. Each asks for the best n rows afresh, with n growing, and skips those that
// earlier rounds gave. Nothing is assumed to be the same from one round to the next, so a scan may
// change devices on the way. Bounds that are costly to find again are kept, on disk beyond
// work_mem.
//
// Its candidates name rows by their TIDs.
#pragma once

#include "kernels/selector.h"
#include "src/pg/executor/sources/candidate_source.h"
#include "src/pg/executor/sources/segment_list.h"
#include "src/pg/offload/dispatcher.h"
#include "src/pg/spool.h"

namespace akin::pg {

class RankedSource : public CandidateSource, protected CandidateSink {
 public:
  void start(ScanRequest& request) final;
  std::optional<float> watermark() const final;
  CandidateRow next() final;
  bool deepen(double depth) final;
  void close() final;

 protected:
  /// Surveys the rows, under the scan's snapshot, and returns how many there are. What is
  /// offered or added meanwhile is kept for every round.
  virtual uint64 survey() = 0;
  /// How many rows the first round asks for.
  virtual uint32 first_round(uint64 rows);
  /// Offers every row that was not kept and that could be among the best `count`, or ends the round
  /// sooner.
  virtual void collect(uint32 /*count*/) {}

  void offer(const Candidate& candidate) final;
  float limit() const final;
  /// Rows may have been left out from this bound on.
  void end_round_at(float bound);
  bool is_past_round(float bound) const { return beyond_round_ && bound > *beyond_round_; }

  /// Scores a row that is at hand, and keeps it. With a packer, it does so in a batch,
  /// by the time that finish_rows() returns.
  void add_row(uint64 label, const Row& row);
  void finish_rows();

  /// Since the last start.
  uint64 rows_taken() const { return given_.size() + position_; }

  ScanRequest* request_ = nullptr;
  double depth_ = INFINITY;  ///< to which the last round has the request's recall
  Dispatcher dispatcher_{link_};
  std::optional<Packer> packer_;

 private:
  void score(const PackedSegment* next);
  void offer_kept();
  void next_round();

  Spool kept_;  // whole chunks of candidates
  std::vector<Candidate> last_kept_;
  std::vector<std::byte> chunk_;
  PackedSegment batch_;    // that the dispatcher has started, if it has labels
  bool in_batch_ = false;  // its slots are what is being offered

  uint32 count_ = 0;
  std::optional<kernels::Selector<Candidate>> best_;  // during a round
  std::vector<Candidate> round_;
  size_t position_ = 0;
  std::optional<float> beyond_round_;  // the watermark past this round's rows
  std::vector<uint64> given_;          // the rows of earlier rounds, sorted
};

}  // namespace akin::pg
