// PostgreSQL's headers for C++, and the differences between its versions.
//
// ereport(ERROR) jumps over destructors. A function that calls into the server therefore holds only
// trivially destructible locals; everything else belongs to an object from make_owned().
#pragma once

// These come first, because the server's headers redefine names such as snprintf.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

extern "C" {
// clang-format off
#include <postgres.h>
// clang-format on
#include <access/genam.h>
#include <access/toast_internals.h>
#include <commands/explain.h>
#include <commands/vacuum.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <nodes/pathnodes.h>
#include <optimizer/appendinfo.h>
#include <optimizer/cost.h>
#include <postmaster/autovacuum.h>
#include <storage/bufmgr.h>
#include <utils/guc.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
#if PG_VERSION_NUM >= 160000
#include <nodes/miscnodes.h>
#include <varatt.h>
#endif
#if PG_VERSION_NUM >= 180000
#include <commands/explain_format.h>
#include <commands/explain_state.h>
#endif
}

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "Akin supports PostgreSQL 15 to 18"
#endif

#if PG_VERSION_NUM < 160000
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

namespace akin::pg {

/// A ring of 256 kB for reading. From 18 on, the server's default is ten times as large.
inline BufferAccessStrategy make_small_ring() {
#if PG_VERSION_NUM >= 160000
  return GetAccessStrategyWithSize(BAS_BULKREAD, 256);
#else
  return GetAccessStrategy(BAS_BULKREAD);
#endif
}

inline bool sorts_descending(const PathKey* key) {
#if PG_VERSION_NUM >= 180000
  return key->pk_cmptype == COMPARE_GT;
#else
  return key->pk_strategy == BTGreaterStrategyNumber;
#endif
}

/// The cost of sorting `rows` rows, of which the first `limit` are wanted (-1 for all).
inline Cost sort_cost(PlannerInfo* root, double rows, int width, double limit) {
  Path sort = {};
#if PG_VERSION_NUM >= 180000
  cost_sort(&sort, root, NIL, 0, 0, rows, width, 0, work_mem, limit);
#else
  cost_sort(&sort, root, NIL, 0, rows, width, 0, work_mem, limit);
#endif
  return sort.total_cost;
}

/// A callback for one of the server's tree walkers.
template <class Result, class... Arguments>
auto as_walker(Result (*callback)(Arguments...)) {
#if PG_VERSION_NUM >= 160000
  return callback;
#else
  // The header declares the callback without its parameters, which C++ takes literally.
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
#endif
}

inline Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context) {
  return expression_tree_mutator(node, as_walker(mutator), context);
}

/// Visits a node's inputs, and the plans of its subqueries.
inline void for_each_child(PlanState* state, const std::function<void(PlanState*)>& visit) {
  bool (*const walker)(PlanState*, void*) = [](PlanState* child, void* context) {
    (*static_cast<const std::function<void(PlanState*)>*>(context))(child);
    return false;
  };
  planstate_tree_walker(state, as_walker(walker),
                        const_cast<std::function<void(PlanState*)>*>(&visit));
}

/// Whether `matches` holds for any node of an expression.
inline bool any_node(Node* node, const std::function<bool(Node*)>& matches) {
  bool (*const walker)(Node*, void*) = [](Node* child, void* context) {
    return any_node(child, *static_cast<const std::function<bool(Node*)>*>(context));
  };
  if (node == nullptr || matches(node)) return node != nullptr;
  return expression_tree_walker(node, as_walker(walker),
                                const_cast<std::function<bool(Node*)>*>(&matches));
}

/// Makes references to a partitioned table refer to one of its partitions.
inline List* refer_to_partition(PlannerInfo* root, List* expressions, RelOptInfo* partition) {
  auto* node = reinterpret_cast<Node*>(expressions);
#if PG_VERSION_NUM >= 160000
  node = adjust_appendrel_attrs_multilevel(root, node, partition, partition->top_parent);
#else
  node = adjust_appendrel_attrs_multilevel(root, node, partition->relids,
                                           partition->top_parent_relids);
#endif
  return reinterpret_cast<List*>(node);
}

inline bool in_autovacuum() {
#if PG_VERSION_NUM >= 170000
  return AmAutoVacuumWorkerProcess();
#else
  return IsAutoVacuumWorkerProcess();
#endif
}

/// As maintenance commands do, until the current level of settings ends.
inline void restrict_search_path() {
#if PG_VERSION_NUM >= 170000
  RestrictSearchPath();
#endif
}

inline void vacuum_pause() {
#if PG_VERSION_NUM >= 180000
  vacuum_delay_point(false);
#else
  vacuum_delay_point();
#endif
}

/// Begins a scan with one key, under the TOAST snapshot. `storage` must last as long as the scan.
inline IndexScanDesc begin_toast_scan(Relation table, Relation index,
                                      [[maybe_unused]] SnapshotData* storage) {
#if PG_VERSION_NUM >= 180000
  return index_beginscan(table, index, get_toast_snapshot(), nullptr, 1, 0);
#else
  init_toast_snapshot(storage);
  return index_beginscan(table, index, storage, 1, 0);
#endif
}

}  // namespace akin::pg
