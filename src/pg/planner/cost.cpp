// Work is counted in operators: one cpu_operator_cost stands for about 25 ns.

#include "src/pg/planner/cost.h"

#include "src/pg/boundary.h"

extern "C" {
#include <access/detoast.h>
#include <access/heaptoast.h>
#include <nodes/nodeFuncs.h>
#include <nodes/supportnodes.h>
#include <optimizer/optimizer.h>
#include <optimizer/plancat.h>
#include <utils/spccache.h>
}

namespace akin::pg {
namespace {

constexpr double kUnknownDims = 768;
constexpr double kDimsPerOperator = 48;  // mostly the wait for memory
constexpr double kToastLookupOperators = 50;
constexpr double kToastBytesPerOperator = 128;
/// What fetching TOASTed values in a batch costs, as a share of fetching them one by one.
constexpr double kBatchedToastShare = 0.2;
constexpr double kCodeBytesPerOperator = 1000;
constexpr double kBatchedCodeBytesPerOperator = 16000;
constexpr double kUnknownLength = 400;
constexpr double kAlignmentSetupOperators = 40;
constexpr double kCellsPerOperator = 400;
constexpr double kBatchedCellsPerOperator = 3000;
constexpr double kPackingOperators = 10;
constexpr double kSetupOperators = 200;
/// Fetching a row by its TID from a page in the shared buffers takes about half a microsecond.
constexpr double kCachedFetchOperators = 20;
/// Rows beyond those returned whose bounds cannot rule them out.
constexpr double kSurplusRows = 12;
/// The planner assumes that any inequality keeps a third of the rows. A radius is chosen to keep
/// few, and if it keeps them all, an index is still no slower than a scan.
constexpr double kThresholdSelectivity = 0.01;
/// In a join, a radius is chosen to keep about this many rows for each.
constexpr double kJoinedRows = 20;
/// How many rows to expect a reader to take, when there is no LIMIT to say.
constexpr double kUnknownLimit = 32;
/// In a table of so many pages, each row that is fetched misses the processor's caches.
constexpr double kUncachedPages = 4096;

struct DistanceCost {
  Cost arithmetic;
  Cost toast;
  Cost batched;  ///< for the same row in a batch from the heap
  double code_bytes;

  Cost total() const { return arithmetic + toast; }
};

/// The bytes of an argument that is a constant.
std::optional<double> constant_bytes(const List* arguments, int position) {
  const auto* constant = static_cast<const Const*>(list_nth(arguments, position));
  if (!IsA(constant, Const) || constant->constisnull) return std::nullopt;
  return static_cast<double>(toast_raw_datum_size(constant->constvalue));
}

DistanceCost alignment_cost(const List* arguments) {
  const double cells = constant_bytes(arguments, 0).value_or(kUnknownLength) *
                       constant_bytes(arguments, 1).value_or(kUnknownLength);
  return {(kAlignmentSetupOperators + cells / kCellsPerOperator) * cpu_operator_cost, 0,
          (kPackingOperators + cells / kBatchedCellsPerOperator) * cpu_operator_cost,
          kUnknownLength};
}

DistanceCost distance_cost(const List* arguments, ColumnType type) {
  if (alphabet_of(type)) return alignment_cost(arguments);
  const double element_bytes = type == ColumnType::kHalfvec ? 2 : 4;
  double dims = kUnknownDims;
  for (int i = 0; i < list_length(arguments); ++i) {
    const auto* argument = static_cast<const Node*>(list_nth(arguments, i));
    if (exprTypmod(argument) > 0) {
      dims = exprTypmod(argument);
    } else if (const auto bytes = constant_bytes(arguments, i)) {
      dims = *bytes / element_bytes;
    }
  }
  const double bytes = dims * element_bytes;
  const double toast =
      bytes > TOAST_TUPLE_THRESHOLD ? kToastLookupOperators + bytes / kToastBytesPerOperator : 0;
  const double arithmetic = 1 + dims / kDimsPerOperator;
  return {arithmetic * cpu_operator_cost, toast * cpu_operator_cost,
          (arithmetic + toast * kBatchedToastShare) * cpu_operator_cost,
          dims + sizeof(kernels::RowTerms)};
}

/// The table's share of the query, apart from its distances.
struct Workload {
  Workload(PlannerInfo* root, const RelOptInfo* table, const Goal& goal)
      : distance(distance_cost(arguments_of(goal.distance.call), goal.distance.function.type)),
        filtered(table->rows),
        per_row(cpu_tuple_cost + table->baserestrictcost.per_tuple) {
    QualCost call = {};
    add_function_cost(root, function_of(goal.distance.call),
                      reinterpret_cast<Node*>(goal.distance.call), &call);
    planner_distance = call.per_tuple;
    if (goal.in_filter) {
      per_row = std::max(cpu_tuple_cost, per_row - planner_distance);
      filtered = table->tuples;
    }
    if (goal.join != nullptr) {
      per_row += cpu_operator_cost * (list_length(goal.join->ppi_clauses) - 1);
    } else if (RestrictInfo* clause = goal.threshold_clause) {
      per_row = std::max(cpu_tuple_cost, per_row - clause->eval_cost.per_tuple);
      const Selectivity assumed =
          clause_selectivity(root, reinterpret_cast<Node*>(clause), 0, JOIN_INNER, nullptr);
      filtered = clamp_row_est(std::min(table->tuples, table->rows / std::max(assumed, 1e-9)));
    }
    get_tablespace_page_costs(table->reltablespace, &random_page, &sequential_page);
  }

  DistanceCost distance;
  Cost planner_distance = 0;  ///< what the planner charges its own paths for one
  double filtered;            ///< rows that pass all but the threshold
  Cost per_row;
  Cost random_page = 0;
  Cost sequential_page = 0;
};

/// pgvector's functions declare no cost for detoasting, so the planner underprices its own plan by
/// this factor. A search is scaled likewise, which keeps the comparison fair.
double underpricing(PlannerInfo* root, const RelOptInfo* table, const Goal& goal,
                    const Workload& work) {
  Cost rest = table->pages * work.sequential_page + table->tuples * work.per_row;
  if (goal.order != nullptr) {
    rest += sort_cost(root, table->rows, table->reltarget->width, root->limit_tuples);
  }
  const Cost real = rest + work.filtered * work.distance.total();
  return real > 0 ? (rest + work.filtered * work.planner_distance) / real : 1;
}

double parallel_divisor(int workers) {
  const double leader = parallel_leader_participation ? std::max(0.0, 1 - 0.3 * workers) : 0;
  return workers == 0 ? 1 : workers + leader;
}

}  // namespace

double cost_search(PlannerInfo* root, const Goal& goal, const IndexOptInfo* index, Path* path) {
  RelOptInfo* table = path->parent;
  const Workload work(root, table, goal);
  const bool aligns = goal.distance.function.aligns();
  const Cost rerank = goal.distance.function.is_score() ? 0 : work.distance.total();
  const double surplus = goal.order == nullptr && goal.repeats > 0 ? 1 : kSurplusRows;
  Cost startup = table->baserestrictcost.startup + kSetupOperators * cpu_operator_cost +
                 std::min(surplus, work.filtered) * rerank;
  double fetched = 0;  // to return every row
  Cost run = 0;
  const double wanted = root->limit_tuples > 0 ? root->limit_tuples : kUnknownLimit;
  const Cost packing = kPackingOperators * cpu_operator_cost;
  if (index != nullptr || goal.repeats > 0) {
    // The codes are resident, so their pages cost no I/O.
    const double rows = index != nullptr ? index->tuples : table->tuples;
    const double bytes = index != nullptr ? static_cast<double>(index->pages) * BLCKSZ
                                          : rows * work.distance.code_bytes;
    const double sharing =
        std::clamp(goal.repeats, 1.0, kBatchedCodeBytesPerOperator / kCodeBytesPerOperator);
    startup += bytes / kCodeBytesPerOperator / sharing * cpu_operator_cost;
    if (aligns) startup += rows * (work.distance.batched - packing);
    if (index == nullptr) {
      startup += (table->pages * work.sequential_page +
                  rows * (work.per_row + (aligns ? packing : 2 * work.distance.batched))) /
                 goal.repeats;
    }
    double near = goal.threshold_clause != nullptr ? kThresholdSelectivity : 1;
    if (goal.threshold_clause != nullptr && goal.repeats > 0)
      near = std::min(near, kJoinedRows / std::max(rows, 1.0));
    // The planner sizes the join, and all above it, by this. If other tables guard the threshold,
    // a small estimate would tempt it to check that ahead of them, even in a plan with no search.
    if (goal.join != nullptr &&
        bms_is_subset(goal.join->ppi_req_outer, goal.threshold_clause->clause_relids))
      goal.threshold_clause->norm_selec = goal.threshold_clause->outer_selec = near;
    path->rows = clamp_row_est(work.filtered * near);
    fetched = clamp_row_est(rows * near);
    const double scans = std::max(goal.repeats, 1.0);  // which share the pages that they read
    const auto pages_for = [&](double fetches) {
      return index_pages_fetched(fetches * scans, table->pages, 0, root) / scans;
    };
    run = pages_for(fetched) * work.random_page;
    if (goal.order != nullptr) {
      // A LIMIT is charged an even share of the run, but the first rows each lie on a new page.
      const double share = std::min(1.0, wanted / path->rows);
      const Cost page = std::lerp(work.sequential_page, work.random_page,
                                  std::min(1.0, table->pages / kUncachedPages));
      const Cost early = std::max(0.0, pages_for(fetched * share) * page - run * share);
      startup += early;
      run -= early;
    }
    run += fetched * (cpu_index_tuple_cost + work.per_row);
    if (goal.threshold_follows_policy(table)) {
      // The scan goes on past the threshold, until it meets a row that the policies pass.
      const double beyond = rows / work.filtered;
      run += beyond * (kCachedFetchOperators * cpu_operator_cost + work.per_row);
      fetched += beyond;
    }
  } else {
    const double share = parallel_divisor(path->parallel_workers);
    startup += table->pages * work.sequential_page +
               (table->tuples * work.per_row + work.filtered * work.distance.batched) / share;
    fetched = path->rows = clamp_row_est(table->rows / share);
    run = index_pages_fetched(fetched, table->pages, 0, root) * work.sequential_page +
          fetched * cpu_tuple_cost;
  }
  run += path->rows * rerank;

  const double scale = underpricing(root, table, goal, work);
  path->startup_cost = startup * scale + path->pathtarget->cost.startup;
  path->total_cost =
      path->startup_cost + run * scale + path->rows * path->pathtarget->cost.per_tuple;
  // Under row security, the fetches size a first round that no threshold bounds.
  if (goal.order == nullptr) return fetched * std::min(1.0, wanted / path->rows);

  // The planner will charge for the sort key in the select list, where the rerank's value serves.
  path->total_cost =
      std::max(path->startup_cost, path->total_cost - path->rows * work.planner_distance);
  return fetched * std::min(1.0, wanted / path->rows);
}

/// The planner calls this for each distance in a query before it builds any path. That loads the
/// library, and so installs the hook in time for a connection's first statement.
AKIN_FUNCTION(distance_support) {
  auto* request = reinterpret_cast<SupportRequestCost*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestCost) || request->node == nullptr ||
      !OidIsValid(function_of(reinterpret_cast<Expr*>(request->node)))) {
    PG_RETURN_POINTER(nullptr);
  }
  request->startup = 0;
  const auto function = distance_function_of(request->funcid);  // nothing for the taxicab distance
  request->per_tuple = distance_cost(arguments_of(reinterpret_cast<Expr*>(request->node)),
                                     function ? function->type : ColumnType::kVec)
                           .total();
  PG_RETURN_POINTER(request);
}

}  // namespace akin::pg
