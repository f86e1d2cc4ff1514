// Rows from an akin index. Its TIDs may be dead, and name the roots of HOT chains.
#pragma once

#include "src/pg/executor/ranked_feed.h"

namespace akin::pg {

class IndexFeed final : public RankedFeed {
 public:
  IndexFeed(Relation index, Snapshot snapshot) : index_(index), snapshot_(snapshot) {}

 private:
  uint64 survey() override;
  void collect(uint32 count) override;
  ItemPointerData tid_of(const Candidate& candidate) override;
  bool score_tail(const Meta& meta);

  Relation index_;
  Snapshot snapshot_;
  Directory directory_;
  std::vector<ItemPointerData> tail_;
};

}  // namespace akin::pg
