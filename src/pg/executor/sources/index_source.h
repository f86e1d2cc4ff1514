// Rows from an akin index, for one search.
#pragma once

#include "src/pg/executor/sources/segment_source.h"

namespace akin::pg {

class IndexSource final : public SegmentSource {
 public:
  IndexSource(Relation index, Snapshot snapshot) : snapshot_(snapshot) { segments_.index = index; }

 private:
  uint64 survey() override;
  uint32 first_round(uint64 rows) const override;
  void collect(uint32 count) override;
  ItemPointerData tid_of(const Candidate& candidate) override;

  Snapshot snapshot_;
  std::vector<ItemPointerData> tail_;
};

}  // namespace akin::pg
