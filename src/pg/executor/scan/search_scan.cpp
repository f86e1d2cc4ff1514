#include "src/pg/executor/scan/search_scan.h"

#include "src/pg/executor/read_ahead.h"
#include "src/pg/executor/sources/heap_source.h"
#include "src/pg/executor/sources/index_source.h"
#include "src/pg/executor/sources/pair_source.h"
#include "src/pg/executor/sources/sequential_source.h"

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

/// A pass over a table costs about one fetch for every two pages, one for so many rows, and so many
/// more to set up.
constexpr double kRowsPerFetch = 64;
constexpr double kSetupFetches = 256;

double fetches_for_a_pass(Relation table) {
  return table->rd_rel->relpages / 2.0 + table->rd_rel->reltuples / kRowsPerFetch + kSetupFetches;
}

/// The rows that pass a filter may crowd at the far end of those fetched, where recall is lower
/// than on average. So a search aims deeper than it fetches, by this factor, less an offset that
/// spares a search with no filter.
constexpr double kFilteredDepth = 1.5;
constexpr double kFilteredDepthOffset = 0.7;

/// How deep among all rows the wanted ones lie.
double depth_for(double wanted, double fetches_per_row) {
  return wanted * std::max(1.0, kFilteredDepth * fetches_per_row - kFilteredDepthOffset);
}

}  // namespace

void SearchScan::open(bool explain_only) {
  EState* estate = node_->ps.state;
  Relation table = node_->ss_currentRelation;
  ExecInitScanTupleSlot(estate, node_, RelationGetDescr(table), table_slot_callbacks(table));
  reranker_.compile();
  filter_.compile(plan_.quals);
  if (explain_only) return;

  if (OidIsValid(plan_.index)) {
    const Index position = reinterpret_cast<Scan*>(node_->ps.plan)->scanrelid;
    index_ = index_open(plan_.index, exec_rt_fetch(position, estate)->rellockmode);
    chains_ = table_index_fetch_begin(table);
    source_ = std::make_unique<IndexSource>(index_, estate->es_snapshot);
    return;
  }
  pass_.emplace(node_, filter_);
  read_heap();
}

void SearchScan::close() {
  reranker_.close();
  if (source_) source_->close();
  if (index_ == nullptr) return;
  table_index_fetch_end(chains_);
  index_close(index_, NoLock);
}

/// The old source must have been closed.
void SearchScan::replace_source(std::unique_ptr<CandidateSource> source) {
  if (source_) source->statistics().add(statistics());
  source_ = std::move(source);
}

/// Makes the source one that reads the table for each scan. Where the plain plan may stop early, it
/// reads ahead only through what is harmless.
void SearchScan::read_heap() {
  join_ = nullptr;
  if (only_in_order_ && (!plan_.repeats || plan_.column_may_fail)) {
    plan_.repeats = false;
    return replace_source(std::make_unique<SequentialSource>(*pass_));
  }
  if (only_in_order_) pass_->check_at_most(std::max(plan_.quals.harmless, plan_.quals.policies));
  if (plan_.paired) {
    return replace_source(std::make_unique<PairSource>(*pass_, reranker_.argument(0),
                                                       reranker_.argument(1), plan_.function.type));
  }
  replace_source(std::make_unique<HeapSource>(*pass_, reranker_.argument(plan_.column_position),
                                              plan_.function.type));
}

void SearchScan::leave_index(const char* reason) {
  source_->close();
  pass_.emplace(node_, filter_);
  if (plan_.column_may_fail) plan_.repeats = false;  // packing computes it ahead of some quals
  read_heap();
  statistics().fall_back(reason);
}

/// Whether the source has rows that row security has yet to pass.
bool SearchScan::threshold_must_wait() const {
  return plan_.threshold_follows_policy &&
         (!pass_ || pass_->checked_quals() < plan_.quals.policies);
}

void SearchScan::restart(const Bitmapset* changed) {
  started_ = false;
  if (!plan_.threshold_follows_policy || !filter_.policies_depend_on(changed)) return;
  policies_vary_ = true;
  if (join_ == nullptr || !pass_) return;
  source_->close();  // which was packed behind those policies
  read_heap();
}

bool SearchScan::foresee(Lookahead& ahead, uint64 row, Search& search) {
  if (!ahead.has_read(row)) return false;
  const auto [query, threshold] = ahead.hint(row);
  search.row = {};
  search.strands.clear();
  if (query.isnull || (threshold && threshold->isnull)) return true;
  ResetExprContext(node_->ps.ps_ExprContext);
  MemoryContext caller = MemoryContextSwitchTo(node_->ps.ps_ExprContext->ecxt_per_tuple_memory);
  bounds_.set_query(query.value, request_, search);
  if (threshold_ && !threshold_must_wait()) {
    search.selection.limit = bounds_.limit_for(
        threshold ? reranker_.threshold_as_number(threshold->value) : *threshold_, query.value);
  }
  MemoryContextSwitchTo(caller);
  return true;
}

Lookahead* SearchScan::lookahead() const {
  return reinterpret_cast<Lookahead*>(
      DatumGetPointer(node_->ps.ps_ExprContext->ecxt_param_exec_vals[plan_.lookahead_param].value));
}

/// Moves to a JoinSource once that pays.
void SearchScan::pack_if_due() {
  const Lookahead* ahead = lookahead();
  const bool many_coming = ahead != nullptr && ahead->has_read(ahead->current() + kFewSearches);
  if (join_ != nullptr || (starts_ <= kFewSearches && !many_coming) || (pass_ && policies_vary_))
    return;
  source_->close();
  if (pass_) {
    pass_->check_at_most(
        std::max(plan_.quals.lasting, plan_.threshold_follows_policy ? plan_.quals.policies : 0));
  }
  join_ =
      pass_ ? new JoinSource(*pass_, reranker_.argument(plan_.column_position), plan_.function.type)
            : new JoinSource(index_, node_->ps.state->es_snapshot, plan_.function.type);
  replace_source(std::unique_ptr<CandidateSource>(join_));
}

void SearchScan::allow_approximation() {
  const std::optional<double> limit =
      plan_.limited && wanted_recall() < 1 ? reranker_.evaluate_limit() : std::nullopt;
  const bool allowed = limit && *limit <= kMostApproximateRows;
  wanted_ = allowed ? static_cast<size_t>(*limit) + (plan_.reads_one_more ? 1 : 0) : 0;
  request_.recall = allowed ? wanted_recall() : 1;
  if (!allowed) return;
  request_.expected_fetches = static_cast<double>(wanted_) * plan_.fetches_per_row;
  request_.depth = depth_for(static_cast<double>(wanted_), plan_.fetches_per_row);
}

/// Returns false if no row can qualify.
bool SearchScan::prepare_request() {
  // The plain plan evaluates the query only for a row that has passed the filter.
  if (plan_.fixed_values_risk > Risk::kBadData && !filter_.passes_any_row(only_in_order_))
    return false;
  request_.query.reset();
  request_.scheme.reset();
  request_.search = {};
  request_.null_bound = plan_.has_threshold ? NAN : plan_.nulls_first ? -INFINITY : INFINITY;
  request_.expected_fetches = plan_.expected_fetches;
  allow_approximation();
  const Reranker::Fixed fixed = reranker_.evaluate_fixed(true);
  request_.null_query = fixed == Reranker::Fixed::kNull;
  query_fails_ = fixed == Reranker::Fixed::kBadData ||
                 (!request_.null_query && !bounds_.describe(reranker_.values(), request_));
  threshold_.reset();
  if (!plan_.has_threshold || query_fails_) return true;

  // If it is bad data, the first row that reaches it raises the error.
  const std::optional<NullableDatum> threshold = reranker_.evaluate_threshold();
  if (request_.null_query || (threshold && threshold->isnull)) return false;
  if (threshold) threshold_ = reranker_.threshold_as_number(threshold->value);
  return true;
}

void SearchScan::start_source() {
  if (plan_.repeats) pack_if_due();
  const float limit = threshold_ ? bounds_.limit_for(*threshold_, reranker_.query()) : INFINITY;
  const bool waits = threshold_must_wait();
  request_.ordered = plan_.ordered || waits;
  request_.search.selection.limit = waits ? INFINITY : limit;
  // If a policy needs the distance, no row is known to be visible before it is reranked.
  last_bound_ =
      waits && plan_.quals.policies <= filter_.size() ? std::optional(limit) : std::nullopt;
  if (join_ != nullptr) {
    Lookahead* ahead = lookahead();
    join_->prepare(request_, ahead != nullptr ? ahead->current() : 0,
                   [this, ahead](uint64 row, Search& search) {
                     return ahead != nullptr && foresee(*ahead, row, search);
                   });
  }
  source_->start(request_);
}

void SearchScan::start() {
  started_ = true;
  if (starts_++ == 0) {
    // With an order, the plain plan reads every row to sort it. With none, it may stop early.
    const bool harmless = plan_.quals.harmless == filter_.size() && !plan_.column_may_fail;
    only_in_order_ = !plan_.ordered && !harmless && !is_read_to_end(&node_->ps);
    if (only_in_order_ && pass_) read_heap();
    if (only_in_order_ && !pass_ && plan_.threshold_follows_policy)
      leave_index("under row security, the index gives rows out of the table's order");
  }
  filter_.restart();
  waiting_.clear();
  visible_.clear();
  last_returned_.reset();
  ended_ = !prepare_request();
  if (ended_) return;
  if (!pass_) pgstat_count_index_scan(index_);
  start_source();
  if (wanted_ > 0) gather();
}

bool SearchScan::fetch_version(ItemPointerData tid) {
  return table_tuple_fetch_row_version(node_->ss_currentRelation, &tid,
                                       node_->ps.state->es_snapshot, node_->ss_ScanTupleSlot);
}

/// Checks the current row against the filter's quals up to before `last`.
bool SearchScan::passes_filter(int last) {
  const int first = std::exchange(checked_, std::max(checked_, last));
  if (filter_.passes(node_->ss_ScanTupleSlot, first, last)) return true;
  InstrCountFiltered1(node_, 1);
  ended_ = filter_.rejects_all();
  return false;
}

bool SearchScan::fetch_from_index(ItemPointerData tid) {
  pgstat_count_index_tuples(index_, 1);
  bool more_versions = false;
  if (!table_index_fetch_tuple(chains_, &tid, node_->ps.state->es_snapshot, node_->ss_ScanTupleSlot,
                               &more_versions, nullptr))
    return false;
  pgstat_count_heap_fetch(index_);
  return true;
}

/// Checks the policies of a row from the index, and only then the threshold against its bound.
bool SearchScan::passes_policies(float bound) {
  if (passes_filter(plan_.quals.policies)) {
    visible_.push_back(label_of(node_->ss_ScanTupleSlot->tts_tid));
    ended_ = bound > last_bound_;
    return !ended_;
  }
  if (!ended_ && ++hidden_fetches_ > fetches_for_a_pass(node_->ss_currentRelation)) {
    std::ranges::sort(visible_);
    leave_index("row security hides most rows near the query");
    start_source();
  }
  return false;
}

/// Puts the source's next row in the scan slot. Returns its bound, if it is visible and passes the
/// filter.
std::optional<float> SearchScan::fetch_next() {
  CHECK_FOR_INTERRUPTS();
  ResetExprContext(node_->ps.ps_ExprContext);
  const auto [tid, bound] = source_->next();
  if (!ItemPointerIsValid(&tid)) return std::nullopt;
  // A pass that has taken over from the index skips the rows that the index gave.
  const bool fetched =
      pass_ ? !std::ranges::binary_search(visible_, label_of(tid)) && fetch_version(tid)
            : fetch_from_index(tid);
  checked_ = pass_ ? pass_->checked_quals() : 0;
  if (!fetched || (last_bound_ && !passes_policies(bound))) return std::nullopt;
  return passes_filter(filter_.size()) ? std::optional(bound) : std::nullopt;
}

bool SearchScan::passes_with_distance(float bound) {
  ++statistics().reranked;
  if (query_fails_) reranker_.evaluate_fixed(false);
  if (reranker_.passes_with_distance(node_->ss_ScanTupleSlot, bound)) return true;
  InstrCountFiltered1(node_, 1);
  return false;
}

/// Below a join, a row whose distance is an error is returned first. The top of the plan then
/// raises that error, unless the join discards the row.
bool SearchScan::defers_errors() const {
  return plan_.ordered && plan_.below_join && !reranker_.node_needs_distance();
}

/// Reranks the source's next row, and returns whether it is now waiting.
bool SearchScan::rerank_next() {
  const std::optional<float> bound = fetch_next();
  if (!bound) return false;
  Rank rank = kUnranked;
  if (!defers_errors() ||
      !(query_fails_ ||
        (*bound == -INFINITY && reranker_.dimensions_differ(node_->ss_ScanTupleSlot)))) {
    if (!passes_with_distance(*bound)) return false;
    rank = bounds_.rank_of(reranker_.distance());
    Assert(rank >= bounds_.lowest_rank(*bound) || std::isinf(rank.first));
  }
  if (last_returned_ && rank < *last_returned_) return false;  // an approximate round missed it
  waiting_.push_back({rank, reranker_.distance(), node_->ss_ScanTupleSlot->tts_tid});
  std::ranges::push_heap(waiting_, std::greater());
  return true;
}

/// Reranks until the wanted rows can all be returned, from a round that went deep enough for them.
void SearchScan::gather() {
  best_.clear();
  for (double fetched = 0; const std::optional<float> lowest = watermark();) {
    if (best_.size() == wanted_ && best_.front() <= bounds_.lowest_rank(*lowest)) {
      if (!source_->deepen(kDepthTolerance *
                           depth_for(static_cast<double>(wanted_),
                                     fetched / static_cast<double>(waiting_.size()))))
        return;
      continue;
    }
    ++fetched;
    if (!rerank_next()) continue;
    best_.push_back(bounds_.rank_of(reranker_.distance()));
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
  for (;;) {
    const std::optional<float> lowest = watermark();
    if (!waiting_.empty() && (!lowest || waiting_.front().rank <= bounds_.lowest_rank(*lowest))) {
      std::ranges::pop_heap(waiting_, std::greater());
      const Reranked first = waiting_.back();
      waiting_.pop_back();
      if (!fetch_version(first.tid)) elog(ERROR, "a reranked row is no longer visible");
      reranker_.distance() = first.distance;
      if (wanted_ > 0) last_returned_ = first.rank;
      return row;
    }
    if (!lowest) return ExecClearTuple(row);
    if (plan_.ordered) {
      rerank_next();
    } else if (const std::optional<float> bound = fetch_next();
               bound && passes_with_distance(*bound)) {
      return row;
    }
  }
}

bool SearchScan::recheck(TupleTableSlot* row) {
  if (!filter_.passes(row, 0, filter_.size())) return false;
  if (defers_errors()) return true;
  reranker_.evaluate_fixed(false);
  return reranker_.passes_with_distance(row, -INFINITY);
}

}  // namespace akin::pg
