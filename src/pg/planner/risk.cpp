#include "src/pg/planner/risk.h"

#include "src/pg/types/sequence.h"

extern "C" {
#include <optimizer/optimizer.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

std::optional<Datum> constant_second(const List* arguments) {
  const auto* second = static_cast<const Const*>(lsecond(arguments));
  if (!IsA(second, Const) || second->constisnull) return std::nullopt;
  return second->constvalue;
}

/// A leakproof function raises no error that depends on its arguments. The others here are common
/// in filters, and fail only for an operand that can be checked now, or not at all.
bool never_fails(Oid function, const List* arguments) {
  switch (function) {
    case F_INT4DIV:
    case F_INT4MOD:
    case F_INT84DIV:
      return DatumGetInt32(constant_second(arguments).value_or(0)) > 0;
    case F_INT8DIV:
    case F_INT8MOD:
      return DatumGetInt64(constant_second(arguments).value_or(0)) > 0;
    case F_TEXTLIKE:
    case F_TEXTNLIKE:
    case F_TEXTICLIKE:
    case F_TEXTICNLIKE: {
      const std::optional<Datum> pattern = constant_second(arguments);
      return pattern && !text_of(*pattern).ends_with('\\');
    }
    case F_JSONB_OBJECT_FIELD:
    case F_JSONB_OBJECT_FIELD_TEXT:
    case F_JSONB_CONTAINS:
    case F_JSONB_EXISTS:
    case F_NUMERIC_EQ:
    case F_NUMERIC_NE:
    case F_NUMERIC_LT:
    case F_NUMERIC_LE:
    case F_NUMERIC_GT:
    case F_NUMERIC_GE:
    case F_NOW:
      return true;
    default:
      return get_func_leakproof(function);
  }
}

/// Judges one node, without its arguments.
bool may_fail(Node* node, const std::function<bool(int)>& runs_init_plan) {
  switch (nodeTag(node)) {
    case T_List:
    case T_TargetEntry:
    case T_PlaceHolderVar:
    case T_Var:
    case T_Const:
    case T_RelabelType:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_FieldSelect:
    case T_SQLValueFunction:
      return false;
    case T_Param: {
      const auto* param = reinterpret_cast<const Param*>(node);
      return param->paramkind == PARAM_EXEC && runs_init_plan(param->paramid);
    }
    case T_FuncExpr: {
      const auto* call = reinterpret_cast<const FuncExpr*>(node);
      return !never_fails(call->funcid, call->args);
    }
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: {
      auto* call = reinterpret_cast<OpExpr*>(node);
      set_opfuncid(call);
      return !never_fails(call->opfuncid, call->args);
    }
    case T_ScalarArrayOpExpr:
      return !get_func_leakproof(get_opcode(reinterpret_cast<ScalarArrayOpExpr*>(node)->opno));
    default:
      return true;
  }
}

bool is_within(const PlannerInfo* level, const PlannerInfo* outer) {
  while (level != nullptr && level != outer) level = level->parent_root;
  return level != nullptr;
}

/// contain_volatile_functions() does not look into a subquery that has been planned.
bool has_side_effects(const PlannerInfo* root, const SubPlan* subplan) {
  const List* levels = root->glob->subroots;
  const auto* top = static_cast<const PlannerInfo*>(list_nth(levels, subplan->plan_id - 1));
  for (int i = 0; i < list_length(levels); ++i) {
    const auto* level = static_cast<const PlannerInfo*>(list_nth(levels, i));
    if (is_within(level, top) &&
        (level->parse->rowMarks != NIL ||
         contain_volatile_functions(reinterpret_cast<Node*>(level->parse)))) {
      return true;
    }
  }
  return false;
}

bool is_set_by_init_plan(const PlannerInfo* root, int parameter) {
  for (; root != nullptr; root = root->parent_root) {
    for (int i = 0; i < list_length(root->init_plans); ++i) {
      if (list_member_int(list_nth_node(SubPlan, root->init_plans, i)->setParam, parameter))
        return true;
    }
  }
  return false;
}

}  // namespace

Risk risk_of(Node* expression, const std::function<bool(int)>& runs_init_plan) {
  if (contain_volatile_functions(expression)) return Risk::kSideEffects;
  return any_node(expression, [&](Node* node) { return may_fail(node, runs_init_plan); })
             ? Risk::kMayFail
             : Risk::kHarmless;
}

Risk risk_of(const PlannerInfo* root, Expr* expression) {
  auto* whole = reinterpret_cast<Node*>(expression);
  const Risk risk =
      risk_of(whole, [root](int parameter) { return is_set_by_init_plan(root, parameter); });
  const auto is_effective_subplan = [root](Node* node) {
    return IsA(node, SubPlan) && has_side_effects(root, reinterpret_cast<SubPlan*>(node));
  };
  return risk == Risk::kMayFail && any_node(whole, is_effective_subplan) ? Risk::kSideEffects
                                                                         : risk;
}

}  // namespace akin::pg
