#include "src/pg/executor/search_scan.h"

#include "src/pg/executor/heap_feed.h"
#include "src/pg/executor/index_feed.h"
#include "src/pg/executor/lookahead.h"
#include "src/pg/executor/pair_feed.h"
#include "src/pg/functions/scheme_arguments.h"

extern "C" {
#include <access/tableam.h>
#include <executor/executor.h>
#include <pgstat.h>
}

namespace akin::pg {
namespace {

/// Packing a table costs about as much as this many searches that read it.
constexpr uint64 kFewSearches = 3;

constexpr double kMostApproximateRows = 1e6;
/// The depth that a filter needed may exceed the expected one a little, by chance.
constexpr double kDepthTolerance = 0.7;

/// How deep among all rows the wanted ones lie. Those that pass a filter may crowd at the far end,
/// where recall is lower than on average.
double depth_for(double wanted, double fetches_per_row) {
  return wanted * std::max(1.0, 1.5 * fetches_per_row - 0.7);
}

enum Tier : int { kNullFirst = -2, kNanFirst, kNumber, kNanLast, kNullLast };

}  // namespace

void SearchScan::open(bool explain_only) {
  EState* estate = node_->ps.state;
  Relation table = node_->ss_currentRelation;
  ExecInitScanTupleSlot(estate, node_, RelationGetDescr(table), table_slot_callbacks(table));
  reranker_.compile();
  if (explain_only) return;

  if (OidIsValid(plan_.index)) {
    const Index position = reinterpret_cast<Scan*>(node_->ps.plan)->scanrelid;
    index_ = index_open(plan_.index, exec_rt_fetch(position, estate)->rellockmode);
    chains_ = table_index_fetch_begin(table);
    feed_ = std::make_unique<IndexFeed>(index_, estate->es_snapshot);
    return;
  }
  TablePass& pass = pass_.emplace(node_, reranker_.quals_before());
  if (plan_.paired) {
    feed_ = std::make_unique<PairFeed>(pass, reranker_.argument(0), reranker_.argument(1),
                                       plan_.function.type);
  } else {
    feed_ = std::make_unique<HeapFeed>(pass, reranker_.argument(plan_.column_position),
                                       plan_.function.type);
  }
}

void SearchScan::close() {
  reranker_.close();
  if (feed_) feed_->close();
  if (index_ == nullptr) return;
  table_index_fetch_end(chains_);
  index_close(index_, NoLock);
}

/// Fills in what the quest scores rows by, from arguments that are not NULL.
void SearchScan::describe_query() {
  const std::span<const NullableDatum> arguments = reranker_.values();
  if (const auto alphabet = alphabet_of(plan_.function.type)) {
    quest_.scheme = scheme_of(*alphabet, plan_.function.local, arguments.subspan(2));
  }
  if (plan_.paired) return;
  set_query(arguments[1 - plan_.column_position].value, quest_.search);
  if (!quest_.search.vector.empty())
    quest_.query.emplace(quest_.search.vector, quest_.search.options);
}

void SearchScan::set_query(Datum value, Search& search) {
  const Row query = decoder_.read(value, false, nullptr);
  if (query.shape == kSequenceShape) {
    search.strands = plan_.column_position == 1 ? quest_.scheme->strands_of_query(query.letters())
                                                : quest_.scheme->strands_of_target(query.letters());
  } else if (is_vector_shape(query.shape)) {
    search.vector.assign(query.floats().begin(), query.floats().end());
    search.options = {plan_.function.metric, plan_.function.type != ColumnType::kVec,
                      plan_.nan_first || plan_.threshold_keeps_nan};
  }
}

/// Moves to a JoinFeed once that pays, and tells it which searches are coming.
void SearchScan::prepare_join() {
  ExprContext* context = node_->ps.ps_ExprContext;
  const auto* ahead = reinterpret_cast<const Lookahead*>(
      DatumGetPointer(context->ecxt_param_exec_vals[plan_.lookahead_param].value));
  ++starts_;
  if (join_ == nullptr) {
    if (starts_ <= kFewSearches &&
        (ahead == nullptr || ahead->row(ahead->current + kFewSearches) == nullptr))
      return;
    feed_->close();
    if (pass_) pass_->set_filter(reranker_.lasting_quals());
    const SearchStatistics so_far = statistics();
    feed_.reset(
        join_ = pass_ ? new JoinFeed(*pass_, reranker_.argument(plan_.column_position),
                                     plan_.function.type)
                      : new JoinFeed(index_, node_->ps.state->es_snapshot, plan_.function.type));
    statistics() = so_far;
  }

  join_->prepare(
      quest_, ahead != nullptr ? ahead->current : 0, [this, ahead](uint64 number, Search& search) {
        const Lookahead::Row* row = ahead != nullptr ? ahead->row(number) : nullptr;
        if (row == nullptr) return false;
        search.vector.clear();
        search.strands.clear();
        if (row->query.isnull || row->threshold.isnull) return true;
        ResetExprContext(node_->ps.ps_ExprContext);
        MemoryContext caller =
            MemoryContextSwitchTo(node_->ps.ps_ExprContext->ecxt_per_tuple_memory);
        set_query(row->query.value, search);
        MemoryContextSwitchTo(caller);
        if (ahead->has_thresholds)
          search.selection.limit =
              plan_.threshold_line.limit_for(reranker_.threshold_as_number(row->threshold.value));
        return true;
      });
}

void SearchScan::allow_approximation() {
  const std::optional<double> limit =
      plan_.limited && wanted_recall() < 1 ? reranker_.evaluate_limit() : std::nullopt;
  const bool allowed = limit && *limit <= kMostApproximateRows;
  wanted_ = allowed ? static_cast<size_t>(*limit) + (plan_.reads_one_more ? 1 : 0) : 0;
  quest_.recall = allowed ? wanted_recall() : 1;
  if (!allowed) return;
  quest_.expected_fetches = static_cast<double>(wanted_) * plan_.fetches_per_row;
  quest_.depth = depth_for(static_cast<double>(wanted_), plan_.fetches_per_row);
}

void SearchScan::start() {
  started_ = true;
  waiting_.clear();
  quest_.query.reset();
  quest_.scheme.reset();
  quest_.search = {};
  quest_.null_bound = plan_.nulls_first ? -INFINITY : INFINITY;
  quest_.ordered = plan_.ordered;
  quest_.expected_fetches = plan_.expected_fetches;
  allow_approximation();
  last_returned_.reset();
  quest_.null_query = reranker_.evaluate_fixed();
  if (!quest_.null_query) describe_query();
  if (plan_.has_threshold) {
    const NullableDatum threshold = reranker_.evaluate_threshold();
    empty_ = threshold.isnull || quest_.null_query;
    if (empty_) return;
    quest_.search.selection.limit =
        plan_.threshold_line.limit_for(reranker_.threshold_as_number(threshold.value));
    quest_.null_bound = NAN;
  }
  if (index_ != nullptr) pgstat_count_index_scan(index_);
  if (plan_.repeats) prepare_join();
  feed_->start(quest_);
  if (wanted_ > 0) gather();
}

SearchScan::Rank SearchScan::rank_of(const ParamExecData& distance) const {
  if (distance.isnull) {
    return plan_.nulls_first ? Rank(-INFINITY, kNullFirst) : Rank(INFINITY, kNullLast);
  }
  const double value =
      plan_.function.aligns() ? DatumGetInt32(distance.value) : DatumGetFloat8(distance.value);
  if (std::isnan(value)) {
    return plan_.nan_first ? Rank(-INFINITY, kNanFirst) : Rank(INFINITY, kNanLast);
  }
  return {plan_.function.sign * value, kNumber};
}

/// The earliest that a row with this bound can rank.
SearchScan::Rank SearchScan::lowest_rank(float bound) const {
  if (bound == -INFINITY) return {bound, kNullFirst};
  return {bound + plan_.function.sign * plan_.function.offset, kNumber};
}

bool SearchScan::fetch_version(ItemPointerData tid) {
  return table_tuple_fetch_row_version(node_->ss_currentRelation, &tid,
                                       node_->ps.state->es_snapshot, node_->ss_ScanTupleSlot);
}

/// Puts the feed's next row in the scan slot, and returns whether it is visible and qualifies.
bool SearchScan::fetch_next() {
  CHECK_FOR_INTERRUPTS();
  ResetExprContext(node_->ps.ps_ExprContext);
  TupleTableSlot* row = node_->ss_ScanTupleSlot;
  auto [tid, bound] = feed_->next();
  if (!ItemPointerIsValid(&tid)) return false;
  if (index_ == nullptr) {
    if (!fetch_version(tid)) return false;
  } else {
    pgstat_count_index_tuples(index_, 1);
    bool more_versions = false;
    if (!table_index_fetch_tuple(chains_, &tid, node_->ps.state->es_snapshot, row, &more_versions,
                                 nullptr)) {
      return false;
    }
    pgstat_count_heap_fetch(index_);
  }
  if ((index_ != nullptr || join_ != nullptr) && !reranker_.passes_quals_before(row)) {
    InstrCountFiltered1(node_, 1);
    return false;
  }
  ++statistics().reranked;
  if (reranker_.passes_with_distance(row, bound)) return true;
  InstrCountFiltered1(node_, 1);
  return false;
}

/// Reranks the feed's next row, and returns whether it is now waiting.
bool SearchScan::rerank_next() {
  if (!fetch_next()) return false;
  const Rank rank = rank_of(reranker_.distance());
  if (last_returned_ && rank < *last_returned_) return false;  // an approximate round missed it
  waiting_.push_back({rank, reranker_.distance(), node_->ss_ScanTupleSlot->tts_tid});
  std::ranges::push_heap(waiting_, std::greater());
  return true;
}

/// Reranks until the wanted rows can all be returned, from a round that went deep enough for them.
void SearchScan::gather() {
  best_.clear();
  for (double fetched = 0; const std::optional<float> watermark = feed_->watermark();) {
    if (best_.size() == wanted_ && best_.front() <= lowest_rank(*watermark)) {
      if (!feed_->deepen(kDepthTolerance *
                         depth_for(static_cast<double>(wanted_),
                                   fetched / static_cast<double>(waiting_.size()))))
        return;
      continue;
    }
    ++fetched;
    if (!rerank_next()) continue;
    best_.push_back(rank_of(reranker_.distance()));
    std::ranges::push_heap(best_);
    if (best_.size() > wanted_) {
      std::ranges::pop_heap(best_);
      best_.pop_back();
    }
  }
}

TupleTableSlot* SearchScan::next() {
  if (!started_) start();
  TupleTableSlot* row = node_->ss_ScanTupleSlot;
  while (!empty_) {
    const std::optional<float> watermark = feed_->watermark();
    if (!waiting_.empty() && (!watermark || waiting_.front().rank <= lowest_rank(*watermark))) {
      std::ranges::pop_heap(waiting_, std::greater());
      const Reranked first = waiting_.back();
      waiting_.pop_back();
      if (!fetch_version(first.tid)) elog(ERROR, "a reranked row is no longer visible");
      reranker_.distance() = first.distance;
      if (wanted_ > 0) last_returned_ = first.rank;
      return row;
    }
    if (!watermark) break;
    if (plan_.ordered) {
      rerank_next();
    } else if (fetch_next()) {
      return row;
    }
  }
  return ExecClearTuple(row);
}

bool SearchScan::recheck(TupleTableSlot* row) {
  reranker_.evaluate_fixed();
  return reranker_.passes_quals_before(row) && reranker_.passes_with_distance(row, -INFINITY);
}

}  // namespace akin::pg
