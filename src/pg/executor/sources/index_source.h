// Rows from an akin index, for one search.
#pragma once

#include "src/pg/executor/sources/segment_source.h"
#include "src/pg/executor/sources/tail_scorer.h"

namespace akin::pg {

class IndexSource final : public SegmentSource {
 public:
  IndexSource(Relation index, Snapshot snapshot) : index_(index), snapshot_(snapshot) {}

 private:
  uint64 survey() override;
  uint32 first_round(uint64 rows) override;
  void collect(uint32 count) override;

  Relation index_;
  Snapshot snapshot_;
  std::optional<TailScorer> scorer_;
  std::optional<Found> found_;
};

}  // namespace akin::pg
