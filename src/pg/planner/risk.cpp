#include "src/pg/planner/risk.h"

#include "src/pg/types/catalog.h"
#include "src/pg/types/sequence.h"

extern "C" {
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <optimizer/optimizer.h>
#include <optimizer/paths.h>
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
      return get_func_leakproof(function) || is_total_function(function);
  }
}

/// Whether values of the type are made and compared without running a user's code, such as a
/// domain's constraint or a composite's operators.
bool is_plain_type(Oid type) {
  return get_typtype(type) == TYPTYPE_BASE &&
         (type < FirstNormalObjectId || column_type_of(type).has_value());
}

Risk risk_of_call(Oid function, const List* arguments, Oid result) {
  if (never_fails(function, arguments)) return Risk::kHarmless;
  bool only_computes = (function < FirstNormalObjectId || is_known_function(function)) &&
                       func_volatile(function) == PROVOLATILE_IMMUTABLE && is_plain_type(result);
  for (int i = 0; only_computes && i < list_length(arguments); ++i)
    only_computes = is_plain_type(exprType(static_cast<Node*>(list_nth(arguments, i))));
  return only_computes ? Risk::kBadData : Risk::kMayFail;
}

/// Judges one node, without its arguments.
Risk risk_of_node(Node* node, const std::function<Risk(Node*)>& of_subquery) {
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
      return Risk::kHarmless;
    case T_Param:
      return reinterpret_cast<Param*>(node)->paramkind == PARAM_EXEC ? of_subquery(node)
                                                                     : Risk::kHarmless;
    case T_SubPlan:
      return of_subquery(node);
    case T_FuncExpr: {
      const auto* call = reinterpret_cast<const FuncExpr*>(node);
      return risk_of_call(call->funcid, call->args, call->funcresulttype);
    }
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: {
      auto* call = reinterpret_cast<OpExpr*>(node);
      set_opfuncid(call);
      return risk_of_call(call->opfuncid, call->args, call->opresulttype);
    }
    case T_ScalarArrayOpExpr:
      return get_func_leakproof(get_opcode(reinterpret_cast<ScalarArrayOpExpr*>(node)->opno))
                 ? Risk::kHarmless
                 : Risk::kMayFail;
    case T_ArrayExpr:
    case T_SubscriptingRef:
      return Risk::kBadData;
    case T_CoerceViaIO:
      return exprType(node) == TEXTOID || exprType(node) == FLOAT8OID ||
                     (is_plain_type(exprType(node)) && column_type_of(exprType(node)))
                 ? Risk::kBadData
                 : Risk::kMayFail;
    default:
      return Risk::kMayFail;
  }
}

bool is_within(const PlannerInfo* level, const PlannerInfo* outer) {
  while (level != nullptr && level != outer) level = level->parent_root;
  return level != nullptr;
}

/// contain_volatile_functions() does not look into a subquery that has been planned.
bool has_side_effects(const PlannerInfo* subquery) {
  const List* levels = subquery->glob->subroots;
  for (int i = 0; i < list_length(levels); ++i) {
    const auto* level = static_cast<const PlannerInfo*>(list_nth(levels, i));
    if (is_within(level, subquery) &&
        (level->parse->rowMarks != NIL ||
         contain_volatile_functions(reinterpret_cast<Node*>(level->parse)))) {
      return true;
    }
  }
  return false;
}

/// Whether a subquery gives at most one row and cannot fail, as a look-up by a primary key does.
bool is_harmless_lookup(PlannerInfo* subquery) {
  const ::Query* query = subquery->parse;
  if (list_length(query->rtable) != 1 || query->groupingSets != NIL ||
      query->havingQual != nullptr || query->limitOffset != nullptr)
    return false;
  const auto* entry = linitial_node(RangeTblEntry, query->rtable);
  List* parts = list_make4(query->targetList, query->jointree->quals, entry->securityQuals,
                           query->limitCount);
  if (risk_of(subquery, reinterpret_cast<Expr*>(parts)) != Risk::kHarmless) return false;
  return entry->rtekind == RTE_RESULT ||
         (entry->rtekind == RTE_RELATION && entry->tablesample == nullptr &&
          relation_has_unique_index_for(subquery, subquery->simple_rel_array[1], NIL, NIL, NIL));
}

const SubPlan* init_plan_of(const PlannerInfo* root, int parameter) {
  for (; root != nullptr; root = root->parent_root) {
    for (int i = 0; i < list_length(root->init_plans); ++i) {
      const auto* init_plan = list_nth_node(SubPlan, root->init_plans, i);
      if (list_member_int(init_plan->setParam, parameter)) return init_plan;
    }
  }
  return nullptr;
}

}  // namespace

Risk risk_of(Node* expression, const std::function<Risk(Node*)>& of_subquery) {
  if (contain_volatile_functions(expression)) return Risk::kSideEffects;
  Risk risk = Risk::kHarmless;
  const auto note = [&](Node* node) {
    risk = std::max(risk, risk_of_node(node, of_subquery));
    return false;
  };
  any_node(expression, std::cref(note));
  return risk;
}

Risk risk_of(const PlannerInfo* root, Expr* expression) {
  check_stack_depth();
  return risk_of(reinterpret_cast<Node*>(expression), [root](Node* node) {
    const SubPlan* plan = IsA(node, Param)
                              ? init_plan_of(root, reinterpret_cast<Param*>(node)->paramid)
                              : reinterpret_cast<SubPlan*>(node);
    if (plan == nullptr) return Risk::kHarmless;
    auto* subquery = static_cast<PlannerInfo*>(list_nth(root->glob->subroots, plan->plan_id - 1));
    // An InitPlan's effects happen once, however often its value is read.
    if (has_side_effects(subquery)) return IsA(node, Param) ? Risk::kMayFail : Risk::kSideEffects;
    return is_harmless_lookup(subquery) ? Risk::kHarmless : Risk::kMayFail;
  });
}

}  // namespace akin::pg
