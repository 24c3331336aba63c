#include "api/row_preview.h"

#include <algorithm>

#include "base/text.h"
#include "pg/encoding.h"
#include "rows/expression.h"

extern "C" {
#include "access/relation.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

constexpr std::string_view check_violation = "23514";

std::optional<size_t> version_column_of(const TargetTable& target, const StreamSpec& spec) {
  if (!spec.options.version_column) return std::nullopt;
  return target.column_named(*spec.options.version_column, "version_column", spec);
}

bool all_known(const std::vector<size_t>& columns, const std::vector<bool>& is_known) {
  return std::all_of(columns.begin(), columns.end(),
                     [&](size_t column) { return column < is_known.size() && is_known[column]; });
}

bool is_write(Operation operation) {
  return operation == Operation::Write || operation == Operation::NewKey;
}

}  // namespace

RowPreview::RowPreview(const TargetTable& target, const StreamSpec& spec, bool messages_are_typed)
    : target_(target),
      always_inserts_(spec.mode == Mode::Insert),
      required_(target, version_column_of(target, spec)),
      has_known_default_(target.columns.size()),
      is_never_known_(target.columns.size()) {
  Relation relation = pg::call([&] { return relation_open(target.relation, NoLock); });
  table_name_ = pg::from_server(RelationGetRelationName(relation));
  pg::call([&] {
    executor_ = CreateExecutorState();
    slot_ = MakeSingleTupleTableSlot(CreateTupleDescCopy(relation->rd_att), &TTSOpsVirtual);
    GetPerTupleExprContext(executor_)->ecxt_scantuple = slot_;
  });
  const Targets targets = resolve_targets(spec, target.row_type);
  for (size_t i = 0; i < target.columns.size(); ++i) {
    const Target& column = targets.all[i];
    if (target.columns[i].dropped) continue;
    if (column.generated) {
      generated_.push_back(
          compile(pg::call([&] { return build_column_default(relation, static_cast<int>(i) + 1); }), "", i));
    } else if (messages_are_typed && column.takes_from_metadata() && !column.has_source(Origin::Value)) {
      is_never_known_[i] = lacks_metadata_ = true;
    } else {
      has_known_default_[i] = evaluate_default(target.relation, i).is_known;
    }
  }
  for (int i = 0; relation->rd_att->constr != nullptr && i < relation->rd_att->constr->num_check; ++i) {
    const ConstrCheck check = relation->rd_att->constr->check[i];
    checks_.push_back(compile(pg::call([&] { return static_cast<Node*>(stringToNode(check.ccbin)); }),
                              pg::from_server(check.ccname), 0));
  }
  pg::call([&] { relation_close(relation, NoLock); });
  to_json_ = pg::prepare(
      "SELECT pg_catalog.jsonb_concat(pg_catalog.jsonb_delete(pg_catalog.to_jsonb($1), VARIADIC $2), $3)",
      {target.row_type, TEXTARRAYOID, JSONBOID});
}

RowPreview::Formula RowPreview::compile(Node* expression, std::string constraint, size_t column) {
  Bitmapset* read = nullptr;
  ExprState* state = pg::call([&] {
    pull_varattnos(expression, 1, &read);
    return ExecPrepareExpr(reinterpret_cast<Expr*>(expression), executor_);
  });
  // The whole row and the system columns wrap round to indexes that are never known.
  std::vector<size_t> inputs;
  for (int member = bms_next_member(read, -1); member >= 0; member = bms_next_member(read, member))
    inputs.push_back(static_cast<size_t>(member + FirstLowInvalidHeapAttributeNumber - 1));
  return {state, std::move(inputs), std::move(constraint), column};
}

NullableDatum RowPreview::evaluate(const Formula& formula) {
  NullableDatum result{};
  result.value = pg::call([&] {
    return ExecEvalExprSwitchContext(formula.state, GetPerTupleExprContext(executor_), &result.isnull);
  });
  return result;
}

std::string RowPreview::describe(const Row& row) {
  if (std::optional<Error> fault = lacks_metadata_ ? std::nullopt : required_.find_fault(row))
    throw Error(*fault);
  std::vector<bool> is_known = fill_slot(row);
  if (row.operation == Operation::Write) {
    // A stored row would keep its own values where this one has none.
    std::vector<bool> is_certain = is_known;
    for (size_t i = 0; i < is_certain.size() && !always_inserts_; ++i)
      is_certain[i] = is_known[i] && row.has(i);
    generate(is_certain);
    check(is_certain);
    generate(is_known);
  }
  return to_json(is_known, row.operation);
}

std::vector<bool> RowPreview::fill_slot(const Row& row) {
  const bool takes_defaults = row.operation == Operation::Write && !row.needs_stored;
  std::vector<bool> is_known(target_.columns.size());
  pg::call([&] {
    ResetPerTupleExprContext(executor_);
    ExecClearTuple(slot_);
  });
  for (size_t i = 0; i < is_known.size(); ++i) {
    is_known[i] = !is_never_known_[i] && (row.has(i) || (takes_defaults && has_known_default_[i]));
    slot_->tts_values[i] = row.values[i];
    slot_->tts_isnull[i] = !is_known[i] || row.nulls[i];
  }
  pg::call([&] { ExecStoreVirtualTuple(slot_); });
  return is_known;
}

void RowPreview::generate(std::vector<bool>& is_known) {
  for (const Formula& formula : generated_) {
    if (!all_known(formula.inputs, is_known)) continue;
    const NullableDatum result = evaluate(formula);
    slot_->tts_values[formula.column] = result.value;
    slot_->tts_isnull[formula.column] = result.isnull;
    is_known[formula.column] = true;
  }
}

void RowPreview::check(const std::vector<bool>& is_known) {
  for (size_t i = 0; i < is_known.size(); ++i) {
    if (!is_known[i] || !slot_->tts_isnull[i] || !target_.columns[i].not_null) continue;
    throw Error(sqlstate::not_null_violation,
                concat("null value in column ", in_quotes(target_.columns[i].name), " of relation ",
                       in_quotes(table_name_), " violates not-null constraint"));
  }
  for (const Formula& formula : checks_) {
    if (!all_known(formula.inputs, is_known)) continue;
    const NullableDatum result = evaluate(formula);
    if (result.isnull || DatumGetBool(result.value)) continue;
    throw Error(check_violation, concat("new row for relation ", in_quotes(table_name_),
                                        " violates check constraint ", in_quotes(formula.constraint)));
  }
}

std::string RowPreview::to_json(const std::vector<bool>& is_known, Operation operation) {
  std::vector<std::string> left_out;
  for (size_t i = 0; i < is_known.size(); ++i) {
    if (!is_known[i] && !target_.columns[i].dropped) left_out.push_back(target_.columns[i].name);
  }
  const pg::Jsonb mark{is_write(operation)                ? "{}"
                       : operation == Operation::Truncate ? R"({"@op": "truncate"})"
                                                          : R"({"@op": "delete"})"};
  const Datum tuple = pg::call([&] { return ExecFetchSlotHeapTupleDatum(slot_); });
  pg::execute(to_json_,
              {{target_.row_type, {tuple, false}}, pg::to_parameter(left_out), pg::to_parameter(mark)});
  SPITupleTable* result = SPI_tuptable;
  std::string json =
      pg::from_server(pg::call([&] { return SPI_getvalue(result->vals[0], result->tupdesc, 1); }));
  pg::call([&] { SPI_freetuptable(result); });
  return json;
}

}  // namespace kafka_stream
