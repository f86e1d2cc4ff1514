#include "src/pg/planner/quals.h"

#include "src/pg/planner/risk.h"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace akin::pg {
namespace {

/// The server lets a leakproof condition of fewer operators than this go ahead of any policy.
constexpr double kCheapOperators = 10;

bool is_own(const RelOptInfo* table, const RestrictInfo* qual) {
  return list_member_ptr(table->baserestrictinfo, qual);
}

/// Whether evaluating an expression always makes this call.
bool always_calls(const Expr* expression, const Expr* call) {
  if (IsA(expression, NullTest)) expression = reinterpret_cast<const NullTest*>(expression)->arg;
  if (!OidIsValid(function_of(expression))) return false;
  check_stack_depth();
  const List* arguments = arguments_of(expression);
  for (int i = 0; i < list_length(arguments); ++i) {
    if (always_calls(static_cast<const Expr*>(list_nth(arguments, i)), call)) return true;
  }
  return equal(expression, call);
}

bool needs_distance(PlannerInfo* root, const RelOptInfo* table, Expr* qual,
                    const Distance& distance) {
  if (always_calls(qual, distance.call)) return true;
  const auto comparison = match_comparison(root, table, qual);
  return comparison && comparison->ranking.distance.shares_bounds_with(distance);
}

}  // namespace

bool is_min_max(const PlannerInfo* root) {
  const List* targets = root->parse->targetList;
  const char* name = targets != NIL ? linitial_node(TargetEntry, targets)->resname : nullptr;
  return name != nullptr && std::strcmp(name, "agg_target") == 0;
}

bool is_lasting(const PlannerInfo* root, const RelOptInfo* table, const RestrictInfo* qual) {
  return is_own(table, qual) && !varies_between_scans(qual->clause) &&
         risk_of(root, qual->clause) != Risk::kSideEffects;
}

List* order_quals(const PlannerInfo* root, const RelOptInfo* table, const List* quals) {
  const auto place_of = [&](const RestrictInfo* qual) {
    // Only a lasting one, so that a table can be packed once behind its policies.
    const bool promoted = qual->leakproof &&
                          qual->eval_cost.per_tuple < kCheapOperators * cpu_operator_cost &&
                          is_lasting(root, table, qual);
    const bool early = risk_of(root, qual->clause) == Risk::kHarmless ||
                       (qual->can_join && qual->mergeopfamilies != NIL);
    // The planner's own "argument IS NOT NULL" for min() is no part of the plain plan.
    const bool added = is_min_max(root) && IsA(qual->clause, NullTest) &&
                       equal(reinterpret_cast<const NullTest*>(qual->clause)->arg,
                             linitial_node(TargetEntry, root->parse->targetList)->expr);
    return std::tuple(added, !is_own(table, qual), promoted ? 0 : qual->security_level, !early);
  };
  // An insertion sort, which is stable.
  List* ordered = NIL;
  for (int i = 0; i < list_length(quals); ++i) {
    auto* qual = list_nth_node(RestrictInfo, quals, i);
    if (qual->pseudoconstant) continue;  // the server checks it in a node above
    int position = list_length(ordered);
    while (position > 0 &&
           place_of(qual) < place_of(list_nth_node(RestrictInfo, ordered, position - 1)))
      --position;
    ordered = list_insert_nth(ordered, position, qual);
  }
  return ordered;
}

QualPrefixes count_prefixes(PlannerInfo* root, const RelOptInfo* table, const List* quals,
                            const Distance& distance) {
  QualPrefixes prefixes;
  for (int i = 0; i < list_length(quals); ++i) {
    const auto* qual = list_nth_node(RestrictInfo, quals, i);
    if (is_own(table, qual) && is_policy(root, qual)) prefixes.policies = i + 1;
    if (prefixes.before_distance < i || needs_distance(root, table, qual->clause, distance))
      continue;
    ++prefixes.before_distance;
    if (prefixes.harmless == i &&
        (is_policy(root, qual) || risk_of(root, qual->clause) == Risk::kHarmless))
      ++prefixes.harmless;
    if (prefixes.lasting == i && is_lasting(root, table, qual)) ++prefixes.lasting;
  }
  return prefixes;
}

}  // namespace akin::pg
