// Rows for a search that runs again and again, as the inner side of a join.
//
// The snapshot is the same each time, so the index's tail, or with no index the whole table, is
// read and packed once. Searches that are known to be coming run together, as one product. A search
// whose candidates turn out too few, or that was not foreseen, runs alone.
//
// With no index, its TIDs are those of visible rows that passed the pass's filter.
#pragma once

#include <deque>

#include "src/pg/executor/segment_feed.h"
#include "src/pg/executor/table_pass.h"
#include "src/pg/spool.h"

namespace akin::pg {

class JoinFeed final : public SegmentFeed {
 public:
  JoinFeed(Relation index, Snapshot snapshot, ColumnType type);
  JoinFeed(TablePass& pass, ExprState* column, ColumnType type);
  ~JoinFeed() override;

  using Foresee = std::function<bool(uint64 row, Search& search)>;

  /// Makes ready the candidates for the next start(). `row` numbers the join's outer rows. Unless
  /// they were found earlier, foresee(row, search) is asked about the rows that follow, for as long
  /// as it returns true. It gets a copy of the quest's search to change.
  void prepare(const Quest& quest, uint64 row, const Foresee& foresee);

 private:
  /// The best of what is offered.
  struct Found final : CandidateSink {
    Found(uint64 outer_row, Search of)
        : row(outer_row), search(std::move(of)), best(search.selection.count) {}

    void offer(const Candidate& candidate) override { best.offer(candidate); }
    float limit() const override { return best.cutoff() ? best.cutoff()->bound : INFINITY; }

    uint64 row;
    Search search;
    kernels::Selector<Candidate> best;
  };

  void pack();
  void keep(const PackedSegment* segment);
  uint32 next_count(const Quest& quest);
  void run_batch(const Quest& quest, uint64 row, uint32 count, size_t most, const Foresee& foresee);
  void take_first();

  uint64 survey() override { return 0; }
  uint32 first_round(uint64 /*rows*/) const override { return count_; }
  void collect(uint32 count) override;
  ItemPointerData tid_of(const Candidate& candidate) override;

  Snapshot snapshot_ = nullptr;
  TablePass* pass_ = nullptr;
  ExprState* column_ = nullptr;
  RowDecoder decoder_;

  bool packed_ = false;
  Spool spool_;
  Directory entries_;                               // of the packed segments
  std::vector<std::vector<ItemPointerData>> tids_;  // likewise

  std::deque<Found> coming_;
  std::vector<Search> searches_;
  std::vector<CandidateSink*> sinks_;
  size_t batch_ = 0;
  double enough_ = 0;
  std::vector<uint32> needs_;  // how many candidates the searches since the last batch took

  std::vector<Candidate> candidates_;  // of the current search: the best count_
  uint32 count_ = 1;
};

}  // namespace akin::pg
