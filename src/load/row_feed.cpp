#include "load/row_feed.h"

#include <utility>

#include "base/text.h"

extern "C" {
#include "access/relation.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream {
namespace {

// The feed whose statement is running.
RowFeed* active_feed = nullptr;

[[noreturn]] void refuse_call() {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("this function is only for kafka_stream's own statements"));
  pg_unreachable();
}

// A NULL still has to satisfy the column's domain, if it has one.
Expr* default_expression(Oid table, int attribute, const TargetTable::Column& column) {
  Relation relation = relation_open(table, NoLock);
  Node* expression = build_column_default(relation, attribute);
  relation_close(relation, NoLock);
  if (expression == nullptr) {
    int32 typmod = column.typmod;
    const Oid base_type = getBaseTypeAndTypmod(column.type, &typmod);
    expression =
        coerce_to_domain(reinterpret_cast<Node*>(makeNullConst(base_type, typmod, column.collation)),
                         base_type, typmod, column.type, COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1, false);
  }
  return expression_planner(reinterpret_cast<Expr*>(expression));
}

}  // namespace

RowFeed::RowFeed(const TargetTable& target)
    : target_(target), context_(CurrentMemoryContext), defaults_(target.columns.size()) {
  for (const TargetTable::Column& column : target.columns) {
    type_carriers_.push_back({column.dropped ? INT4OID : column.type, {0, true}});
  }
}

std::string RowFeed::value_sql(size_t column) {
  return concat("kafka_stream.batch_value(fed.n, ", column, ", $", column + 1, ")");
}

SPIPlanPtr RowFeed::prepare(const std::string& sql) const {
  std::vector<Oid> types;
  types.reserve(type_carriers_.size());
  for (const pg::Parameter& carrier : type_carriers_) types.push_back(carrier.type);
  return pg::prepare(sql, types);
}

uint64 RowFeed::execute(SPIPlanPtr plan, std::span<const Row* const> rows) {
  rows_ = rows;
  in_progress_ = nullptr;
  RowFeed* outer_feed = std::exchange(active_feed, this);
  try {
    const uint64 processed = pg::execute(plan, type_carriers_);
    active_feed = outer_feed;
    return processed;
  } catch (...) {
    active_feed = outer_feed;
    throw;
  }
}

// The next three run for every row or value. They are plain server code, with nothing to unwind.

Datum RowFeed::next_row(FunctionCallInfo fcinfo) {
  auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (active_feed == nullptr || result == nullptr || !IsA(result, ReturnSetInfo)) refuse_call();
  void*& state = fcinfo->flinfo->fn_extra;
  if (state == nullptr) state = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(size_t));
  size_t& next = *static_cast<size_t*>(state);
  if (next >= active_feed->rows_.size()) {
    next = 0;
    active_feed->in_progress_ = nullptr;
    result->isDone = ExprEndResult;
    PG_RETURN_NULL();
  }
  active_feed->in_progress_ = active_feed->rows_[next];
  result->isDone = ExprMultipleResult;
  PG_RETURN_INT32(static_cast<int32>(next++));
}

Datum RowFeed::value(FunctionCallInfo fcinfo) {
  // A trigger could call this too, with any arguments.
  const auto index = static_cast<uint32>(PG_GETARG_INT32(0));
  const auto column = static_cast<uint32>(PG_GETARG_INT32(1));
  RowFeed* feed = active_feed;
  if (feed == nullptr || PG_ARGISNULL(0) || PG_ARGISNULL(1) || index >= feed->rows_.size() ||
      column >= feed->defaults_.size()) {
    refuse_call();
  }
  void*& result_type = fcinfo->flinfo->fn_extra;
  if (result_type == nullptr)
    result_type = DatumGetPointer(ObjectIdGetDatum(get_fn_expr_rettype(fcinfo->flinfo)));
  if (DatumGetObjectId(PointerGetDatum(result_type)) != feed->target_.columns[column].type) refuse_call();

  const Row& row = *feed->rows_[index];
  const NullableDatum datum =
      row.has(column) ? NullableDatum{row.values[column], row.nulls[column]} : feed->default_of(column);
  fcinfo->isnull = datum.isnull;
  return datum.value;
}

NullableDatum RowFeed::default_of(size_t column) {
  if (defaults_[column] == nullptr) {
    MemoryContext statement_context = MemoryContextSwitchTo(context_);
    if (evaluation_ == nullptr) evaluation_ = CreateStandaloneExprContext();
    defaults_[column] = ExecInitExpr(
        default_expression(target_.relation, static_cast<int>(column) + 1, target_.columns[column]), nullptr);
    MemoryContextSwitchTo(statement_context);
  }
  // The result goes in the statement's own per-row memory.
  NullableDatum datum{};
  datum.value = ExecEvalExpr(defaults_[column], evaluation_, &datum.isnull);
  return datum;
}

}  // namespace kafka_stream
