#include "api/database_ddl.h"

#include "pg/guard.h"

#include <cstring>

#include "api/role_ddl.h"
#include "pg/privileges.h"
#include "worker/hold.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "tcop/utility.h"
#include "utils/syscache.h"
}

namespace kafka_stream {
namespace {

ProcessUtility_hook_type previous_hook = nullptr;

DefElem* find_option(List* options, const char* name) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = static_cast<DefElem*>(list_nth(options, i));
    if (std::strcmp(option->defname, name) == 0) return option;
  }
  return nullptr;
}

// The database that the statement needs to itself, if any.
const char* database_needed_alone(Node* statement) {
  if (IsA(statement, DropdbStmt)) return castNode(DropdbStmt, statement)->dbname;
  if (IsA(statement, RenameStmt)) {
    const RenameStmt* rename = castNode(RenameStmt, statement);
    return rename->renameType == OBJECT_DATABASE ? rename->subname : nullptr;
  }
  if (IsA(statement, AlterDatabaseStmt)) {
    AlterDatabaseStmt* alter = castNode(AlterDatabaseStmt, statement);
    return find_option(alter->options, "tablespace") != nullptr ? alter->dbname : nullptr;
  }
  if (!IsA(statement, CreatedbStmt)) return nullptr;
  DefElem* source = find_option(castNode(CreatedbStmt, statement)->options, "template");
  return source == nullptr || source->arg == nullptr ? "template1" : defGetString(source);
}

template <typename Row>
bool read_flag(int cache, Oid object, bool Row::*flag) {
  HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));
  if (!HeapTupleIsValid(tuple)) return false;
  const bool is_set = reinterpret_cast<Row*>(GETSTRUCT(tuple))->*flag;
  ReleaseSysCache(tuple);
  return is_set;
}

// Whoever could not run the statement must not be able to disturb the database's streams with it.
bool may_run(Node* statement, Oid database) {
  if (!IsA(statement, CreatedbStmt)) return pg::owns_database(database);
  const bool may_create = pg::call(
      [] { return superuser() || read_flag(AUTHOID, GetUserId(), &FormData_pg_authid::rolcreatedb); });
  return may_create && (pg::owns_database(database) || pg::call([&] {
                          return read_flag(DATABASEOID, database, &FormData_pg_database::datistemplate);
                        }));
}

void process_utility(PlannedStmt* planned, const char* text, bool is_read_only, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                     QueryCompletion* completion) {
  Node* statement = planned->utilityStmt;
  const char* name = database_needed_alone(statement);
  const Oid database = name == nullptr ? InvalidOid : get_database_oid(name, true);
  // The server refuses to drop, rename or move the current database, but can copy it.
  if (OidIsValid(database) && (database != MyDatabaseId || IsA(statement, CreatedbStmt))) {
    pg::entry([&] {
      if (!may_run(statement, database)) return;
      // In this order, the tasks are gone before the hold is.
      if (IsA(statement, DropdbStmt)) worker::forget_database_at_commit(database);
      worker::hold_database(database);
    });
  }
  const bool concerns_roles = is_role_ddl(statement);
  if (concerns_roles) pg::entry([&] { before_role_ddl(statement); });
  (previous_hook != nullptr ? previous_hook : standard_ProcessUtility)(
      planned, text, is_read_only, context, parameters, environment, receiver, completion);
  if (concerns_roles) {
    CommandCounterIncrement();
    pg::entry([&] { after_role_ddl(statement); });
  }
}

}  // namespace

void install_database_hook() {
  previous_hook = ProcessUtility_hook;
  ProcessUtility_hook = process_utility;
}

}  // namespace kafka_stream
