#include "rows/expression.h"

#include <algorithm>

#include "base/text.h"
#include "pg/encoding.h"
#include "pg/guard.h"
#include "rows/search_path.h"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

// Columns become parameters, which unlike a tuple's attributes can stand for helper fields too.
struct Scope {
  const Targets& targets;
  std::vector<size_t>& inputs;

  // A present name beats the old name of a renamed column.
  const Target* find(const std::string& name) const {
    for (const auto member : {&Target::name, &Target::field_name}) {
      for (const Target& target : targets.all) {
        if (target.*member == name) return &target;
      }
    }
    return nullptr;
  }

  Node* parameter_for(const ColumnRef& reference) {
    if (list_length(reference.fields) != 1 || !IsA(linitial(reference.fields), String)) return nullptr;
    const Target* target = find(pg::from_server(strVal(linitial(reference.fields))));
    if (target == nullptr) return nullptr;
    const size_t index = target - targets.all.data();
    const size_t number = std::find(inputs.begin(), inputs.end(), index) - inputs.begin();
    if (number == inputs.size()) inputs.push_back(index);

    Param* parameter = pg::call([] { return makeNode(Param); });
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = static_cast<int>(number) + 1;
    parameter->paramtype = target->type;
    parameter->paramtypmod = target->typmod;
    parameter->paramcollid = target->collation;
    parameter->location = reference.location;
    return reinterpret_cast<Node*>(parameter);
  }
};

Node* resolve_column(ParseState* state, ColumnRef* reference) {
  return pg::entry([&] { return static_cast<Scope*>(state->p_ref_hook_state)->parameter_for(*reference); });
}

// This mode of the parser takes all that may follow SELECT, so the other clauses have to be refused here.
Node* parse_one_expression(const std::string& sql) {
  const std::string text = pg::to_server(sql);
  List* statements = pg::call([&] { return raw_parser(text.c_str(), RAW_PARSE_PLPGSQL_EXPR); });
  const auto* select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
  const std::initializer_list<const void*> clauses{
      select->distinctClause, select->fromClause,   select->whereClause, select->groupClause,
      select->havingClause,   select->windowClause, select->sortClause,  select->limitOffset,
      select->limitCount,     select->lockingClause};
  if (list_length(select->targetList) == 1 &&
      std::all_of(clauses.begin(), clauses.end(), [](const void* clause) { return clause == nullptr; })) {
    const auto* only = linitial_node(ResTarget, select->targetList);
    // Only a SELECT list can expand a star; transformExpr would take it for a name.
    const bool is_star =
        IsA(only->val, ColumnRef) && IsA(linitial(castNode(ColumnRef, only->val)->fields), A_Star);
    if (only->name == nullptr && !is_star) return only->val;
  }
  throw Error(sqlstate::invalid_parameter, concat(in_quotes(sql), " is not a single SQL expression"));
}

Node* assign_to(const Target& target, ParseState* state, Node* expression) {
  const Oid type = pg::call([&] { return exprType(expression); });
  Node* cast = pg::call([&] {
    return coerce_to_target_type(state, expression, type, target.type, target.typmod, COERCION_ASSIGNMENT,
                                 COERCE_IMPLICIT_CAST, -1);
  });
  if (cast != nullptr) return cast;
  const auto name = [](Oid named) {
    return pg::from_server(pg::call([&] { return format_type_be(named); }));
  };
  throw Error(unpack_sql_state(ERRCODE_DATATYPE_MISMATCH),
              concat("expression is of type ", name(type), ", but must be of type ", name(target.type)))
      .with_hint("Add a cast to it.");
}

// A varlena may be expanded, or point into a table. This calls the server unguarded.
Datum flatten(Datum datum, int16 length) {
  return length == -1 ? PointerGetDatum(PG_DETOAST_DATUM(datum)) : datum;
}

}  // namespace

Expression Expression::for_target(const Targets& targets, const Target& target) {
  return {target.entry->expr.value_or(""), target.entry->search_path, targets, &target};
}

Expression Expression::condition(const std::string& sql, const std::string& search_path,
                                 const Targets& targets) {
  return {sql, search_path, targets, nullptr};
}

Expression::Expression(const std::string& sql, std::string search_path, const Targets& targets,
                       const Target* result)
    : search_path_(std::move(search_path)) {
  with_search_path(search_path_, [&] { compile(sql, targets, result); });
}

void Expression::compile(const std::string& sql, const Targets& targets, const Target* result) {
  Node* expression = parse_one_expression(sql);
  Scope scope{targets, inputs_};
  ParseState* state = pg::call([] { return make_parsestate(nullptr); });
  state->p_pre_columnref_hook = resolve_column;
  state->p_ref_hook_state = &scope;
  // Like the condition of COPY, this kind allows no subquery, aggregate, window or set-returning function.
  expression = pg::call([&] { return transformExpr(state, expression, EXPR_KIND_ALTER_COL_TRANSFORM); });
  expression = result != nullptr ? assign_to(*result, state, expression)
                                 : pg::call([&] { return coerce_to_boolean(state, expression, "filter"); });
  pg::call([&] {
    assign_expr_collations(state, expression);
    free_parsestate(state);
    get_typlenbyval(exprType(expression), &result_length_, &result_by_value_);
    state_ = ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(expression)), nullptr);
    context_ = CreateStandaloneExprContext();
    context_->ecxt_param_list_info = makeParamList(static_cast<int>(inputs_.size()));
  });
  for (size_t i = 0; i < inputs_.size(); ++i) {
    context_->ecxt_param_list_info->params[i] = {0, true, 0, targets.all[inputs_[i]].type};
  }
}

NullableDatum Expression::evaluate(const Row& row, Arena& arena) {
  NullableDatum result{};
  const auto work = [&] { result = run(row, arena); };
  with_search_path(search_path_, std::ref(work));  // A reference spares each row an allocation.
  return result;
}

NullableDatum Expression::run(const Row& row, Arena& arena) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    ParamExternData& parameter = context_->ecxt_param_list_info->params[i];
    parameter.value = row.values[inputs_[i]];
    parameter.isnull = row.nulls[inputs_[i]];
  }
  NullableDatum result{};
  size_t size = 0;
  pg::call([&] {
    ResetExprContext(context_);
    MemoryContext caller_context = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
    result.value = ExecEvalExpr(state_, context_, &result.isnull);
    if (!result.isnull && !result_by_value_) {
      result.value = flatten(result.value, result_length_);
      size = datumGetSize(result.value, false, result_length_);
    }
    MemoryContextSwitchTo(caller_context);
  });
  if (size > 0) result.value = PointerGetDatum(arena.copy({DatumGetPointer(result.value), size}).data());
  return result;
}

ColumnDefault evaluate_default(Oid relation, size_t column) {
  return pg::call([&] {
    Relation opened = relation_open(relation, NoLock);
    const bool is_view = opened->rd_rel->relkind == RELKIND_VIEW;
    Node* expression = build_column_default(opened, static_cast<int>(column) + 1);
    relation_close(opened, NoLock);
    if (expression == nullptr) return ColumnDefault{{0, true}, !is_view};
    Expr* planned = expression_planner(reinterpret_cast<Expr*>(expression));
    if (contain_volatile_functions(reinterpret_cast<Node*>(planned))) return ColumnDefault{{0, true}, false};

    NullableDatum result{};
    ExprContext* context = CreateStandaloneExprContext();
    result.value = ExecEvalExpr(ExecInitExpr(planned, nullptr), context, &result.isnull);
    if (!result.isnull) result.value = flatten(result.value, get_typlen(exprType(expression)));
    FreeExprContext(context, true);
    return ColumnDefault{result, true};
  });
}

}  // namespace kafka_stream
