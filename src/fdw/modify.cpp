#include "fdw/modify.h"

#include "fdw/encoder_cache.h"
#include "fdw/ordered_writer.h"
#include "fdw/schema_check.h"
#include "pg/guard.h"

extern "C" {
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "utils/rel.h"
}

namespace kafka_stream::fdw {
namespace {

publish::Destination destination_of(const RowEncoder& encoder) {
  const TopicTable& table = encoder.table();
  publish::Destination destination{table.profile_name, table.topic};
  if (!encoder.avro_schema().empty()) destination.avro = {table.subject, encoder.avro_schema()};
  return destination;
}

// One statement's writes to one table.
class Insertion {
 public:
  Insertion(Oid relation, Oid user)
      : user_(user), encoder_(encoder_for(relation)), outbox_(destination_of(*encoder_), user) {}

  void add(RowView row) {
    const kafka::Outgoing message = encoder_->encode(row);
    if (!has_checked_schema_ && message.value && !encoder_->avro_schema().empty()) {
      check_schema(profile_of(encoder_->table(), user_), encoder_->table().subject, encoder_->avro_schema());
      has_checked_schema_ = true;
    }
    outbox_.add(message);
  }

  void finish() { outbox_.finish(); }

 private:
  Oid user_;
  std::shared_ptr<RowEncoder> encoder_;
  OrderedWriter outbox_;
  bool has_checked_schema_ = false;
};

// A statement that fails calls nothing of ours, so its memory context owns the Insertion.
void begin(EState* state, ResultRelInfo* target) {
  // A partition that rows are routed to has no entry in the range table.
  const ResultRelInfo* named =
      target->ri_RootResultRelInfo != nullptr ? target->ri_RootResultRelInfo : target;
  auto* cleanup = static_cast<MemoryContextCallback*>(
      pg::call([&] { return MemoryContextAlloc(state->es_query_cxt, sizeof(MemoryContextCallback)); }));
  cleanup->func = [](void* insertion) { delete static_cast<Insertion*>(insertion); };
  cleanup->arg =
      new Insertion(RelationGetRelid(target->ri_RelationDesc), user_of(state, named->ri_RangeTableIndex));
  MemoryContextRegisterResetCallback(state->es_query_cxt, cleanup);
  target->ri_FdwState = cleanup->arg;
}

void begin_insert(ModifyTableState* modify, ResultRelInfo* target) {
  pg::entry([&] { begin(modify->ps.state, target); });
}

void begin_modify(ModifyTableState* modify, ResultRelInfo* target, List* /*planned*/, int /*index*/,
                  int flags) {
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) == 0) begin_insert(modify, target);
}

TupleTableSlot* insert(EState* state, ResultRelInfo* target, TupleTableSlot* slot,
                       TupleTableSlot* /*planned*/) {
  // The server leaves this to the wrapper, and a row out of bounds would be missed when partitions are
  // pruned.
  const bool is_routed_as_is = target->ri_RootResultRelInfo != nullptr && target->ri_TrigDesc == nullptr;
  if (target->ri_RelationDesc->rd_rel->relispartition && !is_routed_as_is)
    ExecPartitionCheck(target, slot, state, true);
  slot_getallattrs(slot);
  MemoryContext caller_context = MemoryContextSwitchTo(GetPerTupleMemoryContext(state));
  pg::entry([&] { static_cast<Insertion*>(target->ri_FdwState)->add({slot->tts_values, slot->tts_isnull}); });
  MemoryContextSwitchTo(caller_context);
  return slot;
}

void end(EState* /*state*/, ResultRelInfo* target) {
  if (target->ri_FdwState != nullptr)
    pg::entry([&] { static_cast<Insertion*>(target->ri_FdwState)->finish(); });
}

}  // namespace

void add_modify_callbacks(FdwRoutine& routine) {
  routine.BeginForeignModify = begin_modify;
  routine.BeginForeignInsert = begin_insert;
  routine.ExecForeignInsert = insert;
  routine.EndForeignModify = end;
  routine.EndForeignInsert = end;
}

}  // namespace kafka_stream::fdw
