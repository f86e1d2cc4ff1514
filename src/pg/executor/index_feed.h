// Rows from an akin index. Its TIDs may be dead, and name the roots of HOT chains.
#pragma once

#include "src/pg/executor/feed.h"

namespace akin::pg {

class IndexFeed final : public Feed {
 public:
  IndexFeed(Relation index, Snapshot snapshot) : index_(index), snapshot_(snapshot) {}

 private:
  struct TailRow {
    float bound;
    ItemPointerData tid;
  };

  uint64 survey() override;
  void collect(uint32 count, Best& best) override;
  ItemPointerData tid_of(const Candidate& candidate) override;
  bool score_tail(const Meta& meta);

  Relation index_;
  Snapshot snapshot_;
  Directory directory_;
  std::vector<TailRow> tail_;  // numbered as the segment after the last
};

}  // namespace akin::pg
