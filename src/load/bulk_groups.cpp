#include "load/bulk_groups.h"

extern "C" {
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/tupconvert.h"
#include "executor/executor.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

constexpr int first_capacity = 16;
constexpr size_t cache_line = 64;
constexpr size_t lines_in_narrow_tuple = 3;
constexpr size_t most_bytes_in_group = size_t{64} * 1024;
// Enough for rows that are scattered over a thousand partitions to fill much of a page in each.
constexpr size_t most_bytes_waiting = size_t{4} * 1024 * 1024;

// The table's own descriptor is reference-counted, so a slot that held it would have to be dropped.
TupleDesc columns_of(const ResultRelInfo* table) {
  return CreateTupleDescCopyConstr(table->ri_RelationDesc->rd_att);
}

AttrMap* map_to(ResultRelInfo* destination, [[maybe_unused]] EState* state) {
  if (destination->ri_RootResultRelInfo == nullptr) return nullptr;
#if PG_VERSION_NUM >= 160000
  const TupleConversionMap* map = ExecGetRootToChildMap(destination, state);
#else
  const TupleConversionMap* map = destination->ri_RootToPartitionMap;
#endif
  return map == nullptr ? nullptr : map->attrMap;
}

}  // namespace

BulkGroups::BulkGroups(const ModifyTableState& insert, RowFeed& feed)
    : state_(insert.ps.state), feed_(feed), target_columns_(columns_of(insert.resultRelInfo)) {}

BulkGroup* BulkGroups::open(ResultRelInfo* destination) {
  auto* group = static_cast<BulkGroup*>(palloc0(sizeof(BulkGroup)));
  group->destination = destination;
  group->map = map_to(destination, state_);
  group->columns = group->map == nullptr ? target_columns_ : columns_of(destination);
  group->has_constraints = destination->ri_RelationDesc->rd_att->constr != nullptr;
  group->next = groups_;
  group->members = static_cast<BulkGroup::Member*>(palloc(sizeof(BulkGroup::Member) * first_capacity));
  group->capacity = first_capacity;
  return groups_ = group;
}

void BulkGroups::add(BulkGroup& group, HeapTuple tuple, const Row& row) {
  // A row that may prove too large for a page goes alone, so that the error is known to be its own.
  const bool goes_alone = tuple->t_len > MaxHeapTupleSize || HeapTupleHasExternal(tuple);
  if (goes_alone) store(group);
  if (group.count == group.capacity) {
    group.capacity *= 2;
    group.members =
        static_cast<BulkGroup::Member*>(repalloc(group.members, sizeof(BulkGroup::Member) * group.capacity));
  }
  group.members[group.count++] = {tuple, &row};
  group.bytes += tuple->t_len;
  bytes_ += tuple->t_len;
  if (goes_alone || group.count == most_rows_in_group || group.bytes >= most_bytes_in_group) store(group);
  if (bytes_ >= most_bytes_waiting) store_all();
}

void BulkGroups::store_all() {
  for (BulkGroup* group = groups_; group != nullptr; group = group->next) store(*group);
}

void BulkGroups::store(BulkGroup& group) {
  if (group.count == 0) return;
  // Scattered rows have left the processor's cache by now.
  for (int i = 0; i < group.count; ++i) {
    const char* start = reinterpret_cast<const char*>(group.members[i].tuple);
    for (size_t line = 0; line < lines_in_narrow_tuple; ++line) __builtin_prefetch(start + line * cache_line);
  }
  for (int i = 0; i < group.count; ++i) {
    TupleTableSlot*& slot = slots_[i];
    if (slot == nullptr) slot = MakeSingleTupleTableSlot(nullptr, &TTSOpsHeapTuple);
    if (slot->tts_tupleDescriptor != group.columns) ExecSetSlotDescriptor(slot, group.columns);
    ExecStoreHeapTuple(group.members[i].tuple, slot, true);
  }
  feed_.note_progress(group.count == 1 ? group.members[0].row : nullptr);
  MemoryContextSwitchTo(GetPerTupleMemoryContext(state_));
  table_multi_insert(group.destination->ri_RelationDesc, slots_.data(), group.count, state_->es_output_cid, 0,
                     nullptr);
  MemoryContextSwitchTo(state_->es_query_cxt);
  for (int i = 0; i < group.count; ++i) {
    if (group.destination->ri_NumIndices > 0)
      add_to_indexes(group.destination, slots_[i], group.members[i].row);
    ExecClearTuple(slots_[i]);
  }
  ResetPerTupleExprContext(state_);
  feed_.forget_progress();
  bytes_ -= group.bytes;
  group.count = 0;
  group.bytes = 0;
}

void BulkGroups::add_to_indexes(ResultRelInfo* destination, TupleTableSlot* slot, const Row* row) {
  CHECK_FOR_INTERRUPTS();
  ResetPerTupleExprContext(state_);
  feed_.note_progress(row);
  // Only a deferrable constraint would ask for a recheck, and that has a trigger.
#if PG_VERSION_NUM >= 160000
  ExecInsertIndexTuples(destination, slot, state_, false, false, nullptr, nullptr, false);
#else
  ExecInsertIndexTuples(destination, slot, state_, false, false, nullptr, nullptr);
#endif
}

}  // namespace kafka_stream
