// Rows for a search that runs again and again, as the inner side of a join.
//
// The snapshot is the same each time, so the index's tail, or with no index the whole table, is
// read and packed once. Searches that are known to be coming run together, as one product. A search
// whose candidates turn out too few, or that was not foreseen, runs alone.
//
// With no index, its TIDs are those of visible rows that passed the pass's filter.
#pragma once

#include <deque>

#include "src/pg/executor/sources/segment_source.h"
#include "src/pg/executor/sources/table_pass.h"
#include "src/pg/spool.h"

namespace akin::pg {

class JoinSource final : public SegmentSource {
 public:
  JoinSource(Relation index, Snapshot snapshot, ColumnType type);
  JoinSource(TablePass& pass, ExprState* column, ColumnType type);
  ~JoinSource() override;

  using Foresee = std::function<bool(uint64 row, Search& search)>;

  /// Makes ready the candidates for the next start(). `row` numbers the join's outer rows.
  /// foresee(row, search) turns a copy of the request's search into that of a row, or returns false
  /// if the row has not been read.
  void prepare(ScanRequest& request, uint64 row, const Foresee& foresee);

 private:
  /// The best of what is offered.
  struct Found final : CandidateSink {
    Found(uint64 outer_row, Search of)
        : row(outer_row), search(std::move(of)), best(search.selection.count) {}

    void offer(const Candidate& candidate) override { best.offer(candidate); }
    float limit() const override { return best.cutoff() ? best.cutoff()->bound : INFINITY; }

    uint64 row;
    Search search;
    double depth = INFINITY;
    kernels::Selector<Candidate> best;
  };

  void pack();
  void keep(const PackedSegment* segment);
  uint32 next_count(const ScanRequest& request);
  void start_batch(const ScanRequest& request, uint64 row, const Foresee& foresee);
  void finish_batch();
  void search_alone(uint32 count);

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
  std::vector<CandidateSink*> started_;
  EngineLink ahead_link_;
  Dispatcher ahead_{ahead_link_};
  uint64 next_row_ = 0;  // the first that no batch has taken
  size_t searched_ = 0;
  std::optional<Found> alone_;
  double enough_ = 0;
  double deepest_ = 0;         // that a search has had to go
  std::vector<uint32> needs_;  // how many candidates the searches since the last batch took

  std::vector<Candidate> candidates_;  // of the current search: the best count_
  uint32 count_ = 1;
};

}  // namespace akin::pg
