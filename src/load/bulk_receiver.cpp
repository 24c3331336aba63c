#include "load/bulk_receiver.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <span>
#include <type_traits>

#include "load/bulk_groups.h"
#include "load/bulk_router.h"

extern "C" {
#include "access/htup_details.h"
#include "access/tupconvert.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

enum class Source : uint8_t { Null, Default, Feed };

// For a column whose value may not be just what the Row holds.
struct ColumnPlan {
  size_t column;
  Source source;
  ExprState* fit_to_modifier;  // As for varchar(10), or null.
};

ExprState* plan_fitting(const TargetTable::Column& column) {
  if (column.typmod < 0) return nullptr;
  CaseTestExpr* value = makeNode(CaseTestExpr);
  value->typeId = column.type;
  value->typeMod = -1;
  value->collation = column.collation;
  Node* fitted = coerce_to_target_type(nullptr, reinterpret_cast<Node*>(value), column.type, column.type,
                                       column.typmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
  return ExecInitExpr(reinterpret_cast<Expr*>(fitted), nullptr);
}

std::span<const ColumnPlan> plan_columns(const TargetTable& target, const Shape& shape) {
  auto* plans = static_cast<ColumnPlan*>(palloc(sizeof(ColumnPlan) * target.columns.size()));
  size_t count = 0;
  for (size_t i = 0; i < target.columns.size(); ++i) {
    const TargetTable::Column& column = target.columns[i];
    if (!shape.any_has(i)) {
      plans[count++] = {i, column.has_default && !column.dropped ? Source::Default : Source::Null, nullptr};
    } else if (column.typmod >= 0 || (column.has_default && !shape.all_have(i))) {
      plans[count++] = {i, Source::Feed, plan_fitting(column)};
    }
  }
  return {plans, count};
}

class BulkReceiver : public DestReceiver {
 public:
  BulkReceiver(ModifyTableState* insert, const TargetTable& target, const Shape& shape, RowFeed& feed,
               Rows rows)
      : DestReceiver{receive, start, finish, destroy, DestNone},
        state_(insert->ps.state),
        target_(insert->resultRelInfo),
        has_bounds_(insert->mt_partition_tuple_routing == nullptr &&
                    target_->ri_RelationDesc->rd_rel->relispartition),
        columns_(plan_columns(target, shape)),
        feed_(feed),
        rows_(rows),
        groups_(*insert, feed),
        router_(insert, groups_),
        slot_(MakeSingleTupleTableSlot(groups_.target_columns(), &TTSOpsVirtual)) {
    if (static_cast<size_t>(slot_->tts_tupleDescriptor->natts) != target.columns.size())
      elog(ERROR, "the target's columns changed within a batch");
  }

 private:
  static void start(DestReceiver* /*unused*/, int /*unused*/, TupleDesc /*unused*/) {}
  static void destroy(DestReceiver* /*unused*/) {}

  static bool receive(TupleTableSlot* selected, DestReceiver* self) {
    auto& receiver = *static_cast<BulkReceiver*>(self);
    bool is_null = false;
    const Rows rest =
        receiver.rows_.subspan(DatumGetUInt32(slot_getattr(selected, 1, &is_null)) * bulk_stride);
    MemoryContext caller_context = MemoryContextSwitchTo(receiver.state_->es_query_cxt);
    for (const Row* row : rest.first(std::min(rest.size(), bulk_stride))) receiver.add(*row);
    MemoryContextSwitchTo(caller_context);
    return true;
  }

  static void finish(DestReceiver* self) {
    auto& receiver = *static_cast<BulkReceiver*>(self);
    MemoryContext caller_context = MemoryContextSwitchTo(receiver.state_->es_query_cxt);
    receiver.groups_.store_all();
    MemoryContextSwitchTo(caller_context);
  }

  void add(const Row& row) {
    CHECK_FOR_INTERRUPTS();
    feed_.note_progress(&row);
    ResetPerTupleExprContext(state_);
    fill(row);
    BulkGroup& group = router_.group_for(slot_);
    TupleTableSlot* slot =
        group.map == nullptr
            ? slot_
            : execute_attr_map_slot(group.map, slot_, group.destination->ri_PartitionTupleSlot);
    if (group.has_constraints) {
      slot->tts_tableOid = RelationGetRelid(group.destination->ri_RelationDesc);
      ExecConstraints(group.destination, slot, state_);
    }
    if (has_bounds_) ExecPartitionCheck(target_, slot, state_, true);
    groups_.add(group, heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull), row);
  }

  void fill(const Row& row) {
    ExecClearTuple(slot_);
    std::copy_n(row.values, slot_->tts_tupleDescriptor->natts, slot_->tts_values);
    std::copy_n(row.nulls, slot_->tts_tupleDescriptor->natts, slot_->tts_isnull);
    ExprContext* evaluation = GetPerTupleExprContext(state_);
    MemoryContextSwitchTo(evaluation->ecxt_per_tuple_memory);
    for (const ColumnPlan& plan : columns_) {
      NullableDatum datum{0, true};
      if (plan.source == Source::Feed) datum = feed_.value_of(row, plan.column);
      if (plan.source == Source::Default) datum = feed_.default_of(plan.column);
      if (plan.fit_to_modifier != nullptr) {
        evaluation->caseValue_datum = datum.value;
        evaluation->caseValue_isNull = datum.isnull;
        datum.value = ExecEvalExpr(plan.fit_to_modifier, evaluation, &datum.isnull);
      }
      slot_->tts_values[plan.column] = datum.value;
      slot_->tts_isnull[plan.column] = datum.isnull;
    }
    MemoryContextSwitchTo(state_->es_query_cxt);
    ExecStoreVirtualTuple(slot_);
  }

  EState* state_;
  ResultRelInfo* target_;
  bool has_bounds_;  // Which routing would otherwise check.
  std::span<const ColumnPlan> columns_;
  RowFeed& feed_;
  Rows rows_;
  BulkGroups groups_;
  BulkRouter router_;
  TupleTableSlot* slot_;
};

static_assert(std::is_trivially_destructible_v<BulkReceiver>);

}  // namespace

DestReceiver* make_bulk_receiver(ModifyTableState* insert, const TargetTable& target, const Shape& shape,
                                 RowFeed& feed, Rows rows) {
  MemoryContext caller_context = MemoryContextSwitchTo(insert->ps.state->es_query_cxt);
  DestReceiver* receiver = new (palloc(sizeof(BulkReceiver))) BulkReceiver(insert, target, shape, feed, rows);
  MemoryContextSwitchTo(caller_context);
  return receiver;
}

}  // namespace kafka_stream
