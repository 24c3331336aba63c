#include "load/row_feed.h"

#include <utility>

#include "base/text.h"
#include "load/planning.h"
#include "pg/wal.h"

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

// Citus would send a whole query to a node if it could, and the batch is not there. A local table, of which
// this reads one row, makes it run the subquery here and send the result.
constexpr std::string_view on_coordinator = " JOIN pg_catalog.pg_am ON amname OPERATOR(pg_catalog.=) 'heap'";

// Citus cannot plan such a query before it knows its parameters.
std::string type_carrier(const TargetTable& target, size_t column) {
  return is_citus(target.engine) ? concat("(NULL::", target.name, ").", target.columns[column].sql)
                                 : concat('$', column + 1);
}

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

std::string RowFeed::value_sql(const TargetTable& target, size_t column) {
  return concat("kafka_stream.batch_value(fed.n, ", column, ", ", type_carrier(target, column), ")");
}

std::string RowFeed::field_sql(const TargetTable& target, size_t column) {
  return concat("kafka_stream.batch_field(fed.n, ", column, ", ", type_carrier(target, column), ")");
}

std::string RowFeed::has_sql(size_t column) {
  return concat("kafka_stream.batch_has(fed.n, ", column, ")");
}

std::string RowFeed::source_with(const TargetTable& target, const std::vector<size_t>& columns,
                                 const std::vector<size_t>& optional) {
  std::string list = "fed.n";
  for (const size_t column : columns) list += concat(", ", field_sql(target, column), " AS c", column);
  for (const size_t column : optional) list += concat(", ", has_sql(column), " AS has", column);
  return concat("(SELECT ", list, " FROM ", source, is_citus(target.engine) ? on_coordinator : "",
                ") AS fed");
}

SPIPlanPtr RowFeed::prepare(const std::string& sql, const std::vector<pg::Parameter>& bounds) const {
  std::vector<Oid> types;
  types.reserve(type_carriers_.size() + bounds.size());
  for (const pg::Parameter& carrier : type_carriers_) types.push_back(carrier.type);
  for (const pg::Parameter& bound : bounds) types.push_back(bound.type);
  return pg::prepare(sql, types, bounds.empty() ? CURSOR_OPT_GENERIC_PLAN : CURSOR_OPT_CUSTOM_PLAN);
}

template <typename Run>
void RowFeed::while_feeding(Rows rows, size_t bounded_columns, Run run) {
  rows_ = rows;
  in_progress_ = nullptr;
  planning::steer(target_.engine, bounded_columns);
  const auto leave = [outer_feed = std::exchange(active_feed, this)] {
    active_feed = outer_feed;
    planning::release();
  };
  try {
    run();
    leave();
  } catch (...) {
    leave();
    throw;
  }
}

uint64 RowFeed::execute(SPIPlanPtr plan, Rows rows, const std::vector<pg::Parameter>& bounds) {
  std::vector<pg::Parameter> parameters = type_carriers_;
  parameters.insert(parameters.end(), bounds.begin(), bounds.end());
  uint64 processed = 0;
  while_feeding(rows, bounds.size() / 2, [&] { processed = pg::execute(plan, parameters); });
  return processed;
}

void RowFeed::send(SPIPlanPtr plan, Rows rows, DestReceiver* receiver) {
  SPIExecuteOptions options{};
  options.read_only = true;
  options.dest = receiver;
  while_feeding(rows, 0, [&] {
    pg::call([&] {
      MemoryContext caller_context = CurrentMemoryContext;
      const int result = SPI_execute_plan_extended(plan, &options);
      if (result < 0) elog(ERROR, "SPI failed: %s", SPI_result_code_string(result));
      MemoryContextSwitchTo(caller_context);
    });
  });
}

// The rest run for every row or value. They are plain server code, with nothing to unwind.

Datum RowFeed::next_row(FunctionCallInfo fcinfo) {
  auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (active_feed == nullptr || result == nullptr || !IsA(result, ReturnSetInfo)) refuse_call();
  planning::release();
  pg::send_wal_ahead();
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

// A trigger could call these too, with any arguments.
const Row& RowFeed::row_asked_for(FunctionCallInfo fcinfo) {
  if (active_feed == nullptr || PG_ARGISNULL(0) || PG_ARGISNULL(1) ||
      PG_GETARG_UINT32(0) >= active_feed->rows_.size() ||
      PG_GETARG_UINT32(1) >= active_feed->defaults_.size()) {
    refuse_call();
  }
  return *active_feed->rows_[PG_GETARG_UINT32(0)];
}

void RowFeed::check_result_type(FunctionCallInfo fcinfo) {
  void*& type = fcinfo->flinfo->fn_extra;
  if (type == nullptr) type = DatumGetPointer(ObjectIdGetDatum(get_fn_expr_rettype(fcinfo->flinfo)));
  if (DatumGetObjectId(PointerGetDatum(type)) != active_feed->target_.columns[PG_GETARG_UINT32(1)].type)
    refuse_call();
}

Datum RowFeed::value(FunctionCallInfo fcinfo) {
  const Row& row = row_asked_for(fcinfo);
  check_result_type(fcinfo);
  const NullableDatum datum = active_feed->value_of(row, PG_GETARG_UINT32(1));
  fcinfo->isnull = datum.isnull;
  return datum.value;
}

Datum RowFeed::field(FunctionCallInfo fcinfo) {
  const Row& row = row_asked_for(fcinfo);
  check_result_type(fcinfo);
  fcinfo->isnull = row.nulls[PG_GETARG_UINT32(1)];
  return row.values[PG_GETARG_UINT32(1)];
}

Datum RowFeed::has(FunctionCallInfo fcinfo) {
  PG_RETURN_BOOL(row_asked_for(fcinfo).has(PG_GETARG_UINT32(1)));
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
