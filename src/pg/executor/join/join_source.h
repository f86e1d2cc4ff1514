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
  /// The search of one outer row.
  struct RowSearch {
    RowSearch(uint64 outer_row, Search of) : row(outer_row), search(std::move(of)) {}
    RowSearch(const RowSearch&) = delete;
    RowSearch& operator=(const RowSearch&) = delete;

    uint64 row;
    Search search;
    double depth = INFINITY;
    Found found{search};
  };

  void pack();
  void pack_tail();
  uint32 next_count(const ScanRequest& request);
  void start_batch(const ScanRequest& request, uint64 row, const Foresee& foresee);
  void finish_batch();
  void search_alone(uint32 count);

  uint64 survey() override { return 0; }
  uint32 first_round(uint64 /*rows*/) override { return count_; }
  void collect(uint32 count) override;

  Relation index_ = nullptr;
  Snapshot snapshot_ = nullptr;
  TablePass* pass_ = nullptr;
  ExprState* column_ = nullptr;
  RowDecoder decoder_;

  bool packed_ = false;
  PrivateSegments own_;

  std::deque<RowSearch> coming_;
  std::vector<Search> searches_;
  std::vector<Found*> started_;
  std::vector<CandidateSink*> started_sinks_;
  SegmentList ahead_segments_;  // which stay as they are while a search that runs alone moves on
  EngineLink ahead_link_;
  Dispatcher ahead_{ahead_link_};
  uint64 next_row_ = 0;  // the first that no batch has taken
  size_t searched_ = 0;
  double enough_ = 0;
  double deepest_ = 0;         // that a search has had to go
  std::vector<uint32> needs_;  // how many candidates the searches since the last batch took

  std::optional<Found> current_;  // the best count_ of the current search
  uint32 count_ = 1;
};

}  // namespace akin::pg
