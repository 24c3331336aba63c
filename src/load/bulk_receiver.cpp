#include "load/bulk_receiver.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

extern "C" {
#include "access/htup_details.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

constexpr int most_rows_in_group = 1000;
constexpr size_t most_bytes_in_group = size_t{64} * 1024;

enum class Source : uint8_t { Null, Default, Feed };

struct ColumnPlan {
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

class BulkReceiver : public DestReceiver {
 public:
  BulkReceiver(ModifyTableState* insert, const TargetTable& target, const Shape& shape, RowFeed& feed,
               Rows rows)
      : DestReceiver{receive, start, finish, destroy, DestNone},
        state_(insert->ps.state),
        result_(insert->resultRelInfo),
        table_(result_->ri_RelationDesc),
        // The table's own is reference-counted, which is slow for so many slots.
        descriptor_(CreateTupleDescCopyConstr(table_->rd_att)),
        columns_(static_cast<ColumnPlan*>(palloc(sizeof(ColumnPlan) * descriptor_->natts))),
        feed_(feed),
        rows_(rows) {
    if (static_cast<size_t>(descriptor_->natts) != target.columns.size())
      elog(ERROR, "the target's columns changed within a batch");
    for (size_t i = 0; i < target.columns.size(); ++i) {
      const TargetTable::Column& column = target.columns[i];
      if (shape.any_has(i)) {
        columns_[i] = {Source::Feed, plan_fitting(column)};
      } else {
        columns_[i] = {column.has_default && !column.dropped ? Source::Default : Source::Null, nullptr};
      }
    }
    if (result_->ri_IndexRelationDescs == nullptr) ExecOpenIndices(result_, false);
  }

 private:
  static void start(DestReceiver* /*unused*/, int /*unused*/, TupleDesc /*unused*/) {}
  static void destroy(DestReceiver* /*unused*/) {}

  static bool receive(TupleTableSlot* selected, DestReceiver* self) {
    auto& receiver = *static_cast<BulkReceiver*>(self);
    bool is_null = false;
    const uint32 index = DatumGetUInt32(slot_getattr(selected, 1, &is_null));
    MemoryContext caller_context = MemoryContextSwitchTo(receiver.state_->es_query_cxt);
    receiver.add(*receiver.rows_[index]);
    MemoryContextSwitchTo(caller_context);
    return true;
  }

  static void finish(DestReceiver* self) {
    auto& receiver = *static_cast<BulkReceiver*>(self);
    MemoryContext caller_context = MemoryContextSwitchTo(receiver.state_->es_query_cxt);
    receiver.store(0, receiver.count_);
    MemoryContextSwitchTo(caller_context);
  }

  void add(const Row& row) {
    TupleTableSlot*& slot = slots_[count_];
    if (slot == nullptr) slot = MakeSingleTupleTableSlot(descriptor_, table_slot_callbacks(table_));
    ResetPerTupleExprContext(state_);
    fill(slot, row);
    if (descriptor_->constr != nullptr) ExecConstraints(result_, slot, state_);
    if (table_->rd_rel->relispartition) ExecPartitionCheck(result_, slot, state_, true);
    const HeapTupleData* tuple = ExecFetchSlotHeapTuple(slot, true, nullptr);
    grouped_[count_++] = &row;
    bytes_ += tuple->t_len;
    // A row that may prove too large for a page goes alone, so that the error is known to be its own.
    const bool goes_alone = tuple->t_len > MaxHeapTupleSize || HeapTupleHasExternal(tuple);
    if (!goes_alone && count_ < most_rows_in_group && bytes_ < most_bytes_in_group) return;
    const int together = goes_alone ? count_ - 1 : count_;
    store(0, together);
    store(together, count_);
    count_ = 0;
    bytes_ = 0;
  }

  void fill(TupleTableSlot* slot, const Row& row) {
    ExprContext* evaluation = GetPerTupleExprContext(state_);
    MemoryContextSwitchTo(evaluation->ecxt_per_tuple_memory);
    for (int i = 0; i < descriptor_->natts; ++i) {
      const ColumnPlan& column = columns_[i];
      NullableDatum datum{0, true};
      if (column.source == Source::Feed) datum = feed_.value_of(row, i);
      if (column.source == Source::Default) datum = feed_.default_of(i);
      if (column.fit_to_modifier != nullptr) {
        evaluation->caseValue_datum = datum.value;
        evaluation->caseValue_isNull = datum.isnull;
        datum.value = ExecEvalExpr(column.fit_to_modifier, evaluation, &datum.isnull);
      }
      slot->tts_values[i] = datum.value;
      slot->tts_isnull[i] = datum.isnull;
    }
    MemoryContextSwitchTo(state_->es_query_cxt);
    ExecStoreVirtualTuple(slot);
    slot->tts_tableOid = RelationGetRelid(table_);
  }

  void store(int first, int end) {
    if (first == end) return;
    feed_.note_progress(end - first == 1 ? grouped_[first] : nullptr);
    MemoryContextSwitchTo(GetPerTupleMemoryContext(state_));
    table_multi_insert(table_, &slots_[first], end - first, state_->es_output_cid, 0, nullptr);
    MemoryContextSwitchTo(state_->es_query_cxt);
    for (int i = first; i < end; ++i) {
      if (result_->ri_NumIndices > 0) add_to_indexes(slots_[i], grouped_[i]);
      ExecClearTuple(slots_[i]);
    }
    feed_.forget_progress();
  }

  void add_to_indexes(TupleTableSlot* slot, const Row* row) {
    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(state_);
    feed_.note_progress(row);
    // Only a deferrable constraint would ask for a recheck, and that has a trigger.
#if PG_VERSION_NUM >= 160000
    ExecInsertIndexTuples(result_, slot, state_, false, false, nullptr, nullptr, false);
#else
    ExecInsertIndexTuples(result_, slot, state_, false, false, nullptr, nullptr);
#endif
  }

  EState* state_;
  ResultRelInfo* result_;
  Relation table_;
  TupleDesc descriptor_;
  ColumnPlan* columns_;
  RowFeed& feed_;
  Rows rows_;
  // They hold no pins, so freeing the INSERT's memory is all that they need.
  std::array<TupleTableSlot*, most_rows_in_group> slots_{};
  std::array<const Row*, most_rows_in_group> grouped_{};
  int count_ = 0;
  size_t bytes_ = 0;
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
