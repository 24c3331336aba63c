// The event triggers by which streams follow their targets. The server has allowed the DDL, so they act
// whoever owns the stream.

#include <algorithm>

#include "api/event_trigger.h"
#include "base/text.h"
#include "catalog/controls.h"
#include "catalog/events.h"
#include "catalog/lock.h"
#include "catalog/made_partitions.h"
#include "catalog/streams.h"
#include "pg/encoding.h"
#include "pg/spi.h"
#include "worker/announce.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "nodes/parsenodes.h"
}

namespace kafka_stream {
namespace {

void change_streams_into(Oid relation, const std::string& event,
                         const std::function<void(catalog::Stream&)>& change) {
  for (const std::string& name : catalog::streams_into(relation)) {
    catalog::lock_for_change(name);
    std::optional<catalog::Stream> stream = catalog::find_stream(name);
    if (!stream || stream->target != relation) continue;
    change(*stream);
    catalog::save_stream(*stream);
    catalog::record_event(name, "ddl", event);
    catalog::clear_unmapped_fields(name);
  }
}

void follow_drops() {
  catalog::forget_dropped_partitions();
  for (const catalog::DroppedTarget& dropped : catalog::dropped_targets()) {
    const std::string what = dropped.column ? concat("column ", in_quotes(*dropped.column)) : "the target";
    change_streams_into(dropped.relation, concat(what, " was dropped"), [&](catalog::Stream& stream) {
      if (dropped.column) {
        std::erase_if(stream.mapping,
                      [&](const MappingEntry& entry) { return entry.column == *dropped.column; });
        return;
      }
      stream.target = InvalidOid;
      catalog::write_control(stream.name, catalog::Wanted::Failed, catalog::target_dropped());
      worker::announce_at_commit(stream.name);
      pg::report(WARNING,
                 Error("01000", concat("Kafka stream ", in_quotes(stream.name), " has lost its target"))
                     .with_hint(catalog::target_dropped().advice));
    });
  }
}

// DDL on a table reaches its partitions, which can be targets too.
std::vector<Oid> with_descendants(const RangeVar* name) {
  List* found = pg::call([&] {
    const Oid relation = RangeVarGetRelid(name, NoLock, true);
    return OidIsValid(relation) ? find_all_inheritors(relation, NoLock, nullptr) : NIL;
  });
  return pg::to_vector(found);
}

void follow_rename(const RenameStmt& rename) {
  const std::string old_name = pg::from_server(rename.subname);
  for (const Oid relation : with_descendants(rename.relation)) {
    change_streams_into(relation,
                        concat("column ", in_quotes(old_name), " was renamed to ",
                               in_quotes(pg::from_server(rename.newname))),
                        [&](catalog::Stream& stream) {
                          stream.entry_for(old_name).column = pg::from_server(rename.newname);
                        });
  }
}

// A new column may take a field that none took before.
void follow_alter(const AlterTableStmt& alter) {
  for (int i = 0; i < list_length(alter.cmds); ++i) {
    if (static_cast<AlterTableCmd*>(list_nth(alter.cmds, i))->subtype != AT_AddColumn) continue;
    for (const Oid relation : with_descendants(alter.relation)) {
      for (const std::string& name : catalog::streams_into(relation)) {
        catalog::clear_unmapped_fields(name);
        catalog::record_event(name, "ddl", "a column was added");
      }
    }
    return;
  }
}

void follow_detach(const AlterTableStmt& alter) {
  // It is always a statement's only command.
  if (list_length(alter.cmds) != 1) return;
  const AlterTableType command = static_cast<AlterTableCmd*>(linitial(alter.cmds))->subtype;
  if (command == AT_DetachPartition || command == AT_DetachPartitionFinalize)
    catalog::forget_detached_partitions();
}

void follow_statement(Node* statement) {
  if (IsA(statement, RenameStmt) && castNode(RenameStmt, statement)->renameType == OBJECT_COLUMN) {
    follow_rename(*castNode(RenameStmt, statement));
  } else if (IsA(statement, AlterTableStmt)) {
    follow_alter(*castNode(AlterTableStmt, statement));
    follow_detach(*castNode(AlterTableStmt, statement));
  }
}

Datum follow_ddl(FunctionCallInfo fcinfo) {
  return handle_ddl_event(fcinfo, follow_drops, follow_statement);
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_follow_ddl, kafka_stream::follow_ddl)
