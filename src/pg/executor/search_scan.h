// One search, as a stream of rows.
//
// It takes rows from a feed in order of their lower bounds, and reranks each that is visible. A
// reranked row is returned once no row still in the feed can come before it. LIMIT only sizes the
// feed's first round, so filters, dead rows, OFFSET and cursors lose nothing.
//
// An approximate feed may give a near row late. Nothing is returned then until the LIMIT can be
// met, so that the result is neither short nor out of order.
#pragma once

#include "src/pg/executor/join_feed.h"
#include "src/pg/executor/reranker.h"
#include "src/pg/executor/table_pass.h"

namespace akin::pg {

class SearchScan {
 public:
  SearchScan(ScanState* node, const SearchPlan& plan)
      : node_(node), plan_(plan), reranker_(node, plan_), decoder_(plan.function.type) {}

  void open(bool explain_only);
  void close();

  /// The next row, in the node's scan slot; null at the end.
  TupleTableSlot* next();
  void restart() { started_ = false; }

  /// For EvalPlanQual: whether a newer version of a row still qualifies.
  bool recheck(TupleTableSlot* row);

  const SearchPlan& plan() const { return plan_; }
  SearchStatistics& statistics() { return feed_->statistics(); }
  /// Only for a search that reads the heap.
  TablePass& table_pass() { return *pass_; }

 private:
  /// A place in the output's order. The second part puts NaN and NULL outside the infinities.
  using Rank = std::pair<double, int>;

  struct Reranked {
    Rank rank;
    ParamExecData distance;
    ItemPointerData tid;

    bool operator>(const Reranked& other) const { return rank > other.rank; }
  };

  void start();
  void describe_query();
  void set_query(Datum value, Search& search);
  void prepare_join();
  void allow_approximation();
  bool rerank_next();
  void gather();
  bool fetch_next();
  bool fetch_version(ItemPointerData tid);
  Rank rank_of(const ParamExecData& distance) const;
  Rank lowest_rank(float bound) const;

  ScanState* node_;
  SearchPlan plan_;
  Reranker reranker_;
  RowDecoder decoder_;
  Relation index_ = nullptr;
  IndexFetchTableData* chains_ = nullptr;
  std::optional<TablePass> pass_;
  std::unique_ptr<Feed> feed_;
  JoinFeed* join_ = nullptr;  // the feed, once the search has shown that it repeats
  uint64 starts_ = 0;
  Quest quest_;
  bool started_ = false;
  bool empty_ = false;
  // For an approximate search.
  size_t wanted_ = 0;
  std::vector<Rank> best_;  // the first `wanted_` so far: a heap, with the last on top
  std::optional<Rank> last_returned_;

  std::vector<Reranked> waiting_;  // a heap, with the first row on top
};

}  // namespace akin::pg
