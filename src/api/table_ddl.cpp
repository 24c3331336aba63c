// The event triggers by which streams follow their targets. The server has allowed the DDL, so they act
// whoever owns the stream.

#include <algorithm>

#include "api/event_trigger.h"
#include "base/fault.h"
#include "base/json_output.h"
#include "base/text.h"
#include "catalog/controls.h"
#include "catalog/events.h"
#include "catalog/known_fields.h"
#include "catalog/lock.h"
#include "catalog/made_partitions.h"
#include "catalog/schemas.h"
#include "catalog/streams.h"
#include "load/pipeline.h"
#include "pg/encoding.h"
#include "pg/spi.h"
#include "pg/transaction.h"
#include "rows/renaming.h"
#include "worker/announce.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type_d.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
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
        catalog::retire_field(stream.name, stream.entry_for(*dropped.column));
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

void rename_in_options(catalog::Stream& stream, const std::string& from, const std::string& to) {
  const Options options = stream.spec().options;
  std::vector<Field> changes;
  std::vector<Value> key;
  for (const std::string& name : options.key) key.push_back(Value::string(name == from ? to : name));
  if (std::find(options.key.begin(), options.key.end(), from) != options.key.end())
    changes.push_back({"key", Value::array(key)});
  if (options.version_column == from) changes.push_back({"version_column", Value::string(to)});
  if (options.time_column == from) changes.push_back({"time_column", Value::string(to)});
  const std::string filter = options.filter ? with_column_renamed(*options.filter, from, to) : "";
  if (options.filter) changes.push_back({"filter", Value::string(filter)});
  std::string json;
  append_json(Value::record(changes), json);
  stream.options = catalog::merge_options(stream.options, json);
}

// An old name may be given to another column, so whatever names a column is rewritten.
void rename_column(catalog::Stream& stream, const std::string& from, const std::string& to) {
  for (const MappingEntry& entry : stream.mapping) {
    if (entry.column != to) continue;
    throw Error(sqlstate::duplicate_object,
                concat("Kafka stream ", in_quotes(stream.name), " has a helper field ", in_quotes(to)))
        .with_hint("Choose another name, or remove the helper field with kafka_mapping_drop.");
  }
  stream.entry_for(from).column = to;
  for (MappingEntry& entry : stream.mapping) {
    if (entry.expr) entry.expr = with_column_renamed(*entry.expr, from, to);
  }
  rename_in_options(stream, from, to);
}

void follow_rename(Oid relation, const RenameStmt& rename) {
  const std::string from = pg::from_server(rename.subname);
  const std::string to = pg::from_server(rename.newname);
  change_streams_into(relation, concat("column ", in_quotes(from), " was renamed to ", in_quotes(to)),
                      [&](catalog::Stream& stream) { rename_column(stream, from, to); });
}

// A new column may take a field that none took before.
void follow_addition(Oid relation, const std::string& column) {
  for (const std::string& name : catalog::streams_into(relation)) {
    catalog::clear_unmapped_fields(name);
    // A stream that adds a column has stored its mapping, and has recorded it.
    std::optional<catalog::Stream> stream = catalog::find_stream(name);
    if (stream && !stream->entry_for(column).type_inferred)
      catalog::record_event(name, "ddl", concat("column ", in_quotes(column), " was added"));
  }
}

void follow_retype(Oid relation, const char* name) {
  const Oid type = pg::call([&] { return get_atttype(relation, get_attnum(relation, name)); });
  if (!OidIsValid(type)) return;
  const std::string column = pg::from_server(name);
  const std::string type_name = pg::from_server(pg::call([&] { return format_type_be_qualified(type); }));
  const bool is_date = pg::call([&] { return getBaseType(type); }) == DATEOID;
  change_streams_into(relation,
                      concat("the type of column ", in_quotes(column), " was changed to ", type_name),
                      [&](catalog::Stream& stream) {
                        MappingEntry& entry = stream.entry_for(column);
                        // A date takes no unit from its values, but the field still counts what it did.
                        if (is_date) entry.unit_inferred = false;
                        // The entry stays one that inference made, and now has a type of the user's.
                        if (entry.type_inferred) entry.type = type_name;
                      });
}

bool changes_columns(const AlterTableStmt& alter) {
  for (int i = 0; i < list_length(alter.cmds); ++i) {
    const AlterTableType kind = static_cast<AlterTableCmd*>(list_nth(alter.cmds, i))->subtype;
    if (kind == AT_AddColumn || kind == AT_AlterColumnType || kind == AT_DropColumn) return true;
  }
  return false;
}

// Returns whether a column has changed under the SQL or the options that name it.
bool follow_alter(Oid relation, const AlterTableStmt& alter) {
  bool has_changed = false;
  for (int i = 0; i < list_length(alter.cmds); ++i) {
    const auto* command = static_cast<AlterTableCmd*>(list_nth(alter.cmds, i));
    if (command->subtype == AT_AddColumn)
      follow_addition(relation, pg::from_server(castNode(ColumnDef, command->def)->colname));
    if (command->subtype == AT_AlterColumnType) follow_retype(relation, command->name);
    has_changed |= command->subtype == AT_AlterColumnType || command->subtype == AT_DropColumn;
  }
  return has_changed;
}

// Not an error, as the same transaction may go on to mend the stream.
void warn_if_broken(const catalog::Stream& stream) {
  try {
    pg::in_subtransaction([&] {
      pg::as_role(stream.owner, [&] {
        const StreamSpec spec = stream.spec();
        with_spec_settings(spec, [&] { Pipeline(spec, stream.target, catalog::schemas_of(stream)).check(); });
      });
    });
  } catch (const Error& error) {
    if (error.sqlstate == sqlstate::query_canceled) throw;
    if (fault_in_write(error) == Fault::Environment) return;
    pg::report(WARNING,
               Error("01000", concat("Kafka stream ", in_quotes(stream.name),
                                     " no longer fits its target: ", error.headline()))
                   .with_hint("Correct it with kafka_stream_alter or kafka_mapping_set. If it has failed by "
                              "then, also call kafka_stream_start."));
  }
}

void warn_of_broken_streams(Oid relation) {
  for (const std::string& name : catalog::streams_into(relation)) {
    if (const std::optional<catalog::Stream> stream = catalog::find_stream(name)) warn_if_broken(*stream);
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
    const RenameStmt& rename = *castNode(RenameStmt, statement);
    for (const Oid relation : with_descendants(rename.relation)) {
      follow_rename(relation, rename);
      warn_of_broken_streams(relation);
    }
  } else if (IsA(statement, AlterTableStmt)) {
    const AlterTableStmt& alter = *castNode(AlterTableStmt, statement);
    follow_detach(alter);
    if (!changes_columns(alter)) return;
    for (const Oid relation : with_descendants(alter.relation)) {
      if (follow_alter(relation, alter)) warn_of_broken_streams(relation);
    }
  }
}

Datum follow_ddl(FunctionCallInfo fcinfo) {
  return handle_ddl_event(fcinfo, follow_drops, follow_statement);
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_follow_ddl, kafka_stream::follow_ddl)
