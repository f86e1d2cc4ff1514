// One search, as a stream of rows.
//
// It takes rows from a source in order of their lower bounds, and reranks each that is visible. A
// reranked row is returned once no row still in the source can come before it. LIMIT only sizes the
// source's first round, so filters, dead rows, OFFSET and cursors lose nothing.
//
// An approximate source may give a near row late. Nothing is returned then until the LIMIT can be
// met, so that the result is neither short nor out of order.
//
// Under row security, a threshold does not limit the source. The scan takes rows nearest first, and
// ends at the first that the policies pass and the threshold rules out. Which hidden rows it
// fetches then depends only on where the visible ones lie, as in any ordered index scan.
// Once it has fetched as many of them as a pass over the table costs, it makes that pass instead.
#pragma once

#include "src/pg/executor/join/join_source.h"
#include "src/pg/executor/join/lookahead.h"
#include "src/pg/executor/scan/bounds.h"
#include "src/pg/executor/scan/reranker.h"
#include "src/pg/executor/sources/table_pass.h"

namespace akin::pg {

class SearchScan {
 public:
  SearchScan(ScanState* node, const SearchPlan& plan)
      : node_(node), plan_(plan), filter_(node), reranker_(node, plan_), bounds_(plan_) {}

  void open(bool explain_only);
  void close();

  /// The next row, in the node's scan slot; null at the end.
  TupleTableSlot* next();
  /// Takes the parameters that have changed.
  void restart(const Bitmapset* changed);

  /// For EvalPlanQual: whether a newer version of a row still qualifies.
  bool recheck(TupleTableSlot* row);

  const SearchPlan& plan() const { return plan_; }
  /// False if the plan is only being explained.
  bool can_run() const { return source_ != nullptr; }
  SearchStatistics& statistics() { return source_->statistics(); }
  /// Only for a search that reads the heap.
  TablePass& table_pass() { return *pass_; }

 private:
  struct Reranked {
    Rank rank;
    ParamExecData distance;
    ItemPointerData tid;

    bool operator>(const Reranked& other) const { return rank > other.rank; }
  };

  void start();
  void read_heap();
  void leave_index(const char* reason);
  bool prepare_request();
  void allow_approximation();
  Lookahead* lookahead() const;
  void pack_if_due();
  void start_source();
  bool foresee(Lookahead& ahead, uint64 row, Search& search);
  void replace_source(std::unique_ptr<CandidateSource> source);

  std::optional<float> watermark() const { return ended_ ? std::nullopt : source_->watermark(); }
  std::optional<float> fetch_next();
  bool fetch_version(ItemPointerData tid);
  bool fetch_from_index(ItemPointerData tid);
  bool passes_filter(int last);
  bool passes_policies(float bound);
  bool passes_with_distance(float bound);
  bool defers_errors() const;
  bool threshold_must_wait() const;
  bool rerank_next();
  void gather();

  ScanState* node_;
  SearchPlan plan_;
  Filter filter_;
  Reranker reranker_;
  Bounds bounds_;
  Relation index_ = nullptr;
  IndexFetchTableData* chains_ = nullptr;
  std::optional<TablePass> pass_;
  std::unique_ptr<CandidateSource> source_;
  JoinSource* join_ = nullptr;  // the source, once the search has shown that it repeats
  uint64 starts_ = 0;
  bool only_in_order_ = false;  // no row may be checked before those ahead of it in the table

  ScanRequest request_;
  bool started_ = false;
  bool ended_ = false;        // no row that is still in the source can qualify
  bool query_fails_ = false;  // as soon as a row reaches the distance
  std::optional<double> threshold_;
  int checked_ = 0;  // how many of the filter's quals the current row has passed

  // For a threshold that must wait for row security.
  std::optional<float> last_bound_;  // that it admits
  double hidden_fetches_ = 0;
  bool policies_vary_ = false;   // from scan to scan
  std::vector<uint64> visible_;  // the rows of this scan that the policies passed

  // For an approximate search.
  size_t wanted_ = 0;
  std::vector<Rank> best_;  // the first `wanted_` so far: a heap, with the last on top
  std::optional<Rank> last_returned_;

  std::vector<Reranked> waiting_;  // a heap, with the first row on top
};

}  // namespace akin::pg
