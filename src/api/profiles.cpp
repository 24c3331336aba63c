// kafka_profile_create, _alter and _drop. They run the server's own commands with the caller's rights, from
// parse nodes: SQL text would carry secrets into logs, error contexts and statistics.

#include "catalog/profiles.h"
#include "base/setting.h"
#include "format/json.h"
#include "kafka/security.h"
#include "pg/encoding.h"
#include "pg/function_call.h"
#include "pg/spi.h"
#include "pg/transaction.h"
#include "registry/settings.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_foreign_table.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
}

namespace kafka_stream {
namespace {

using catalog::Profile;
using kafka::Properties;
using std::string;

char* server_text(std::string_view text) {
  const string converted = pg::to_server(text);
  return pg::call([&] { return pstrdup(converted.c_str()); });
}

void run(void* statement) {
  pg::call([&] {
    PlannedStmt* planned = makeNode(PlannedStmt);
    planned->commandType = CMD_UTILITY;
    planned->utilityStmt = static_cast<Node*>(statement);
    planned->stmt_location = -1;
    ProcessUtility(planned, CreateCommandName(planned->utilityStmt), false, PROCESS_UTILITY_QUERY, nullptr,
                   nullptr, None_Receiver, nullptr);
    CommandCounterIncrement();
  });
}

List* option_changes(const Properties& before, const Properties& after) {
  List* changes = NIL;
  const auto add = [&](const string& option, const char* value, DefElemAction action) {
    char* name = server_text(option);
    pg::call([&] {
      Node* argument = value == nullptr ? nullptr : reinterpret_cast<Node*>(makeString(pstrdup(value)));
      changes = lappend(changes, makeDefElemExtended(nullptr, name, argument, action, -1));
    });
  };
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) add(name, nullptr, DEFELEM_DROP);
  }
  for (const auto& [name, value] : after) {
    add(name, server_text(value), before.contains(name) ? DEFELEM_SET : DEFELEM_ADD);
  }
  return changes;
}

struct Parts {
  Properties server;
  Properties secrets;
};

Parts parts_of(const Profile& profile) {
  Parts parts;
  if (!profile.brokers.empty()) parts.server["brokers"] = profile.brokers;
  for (const auto& [name, value] : profile.options) {
    (kafka::profile_option(name).is_secret ? parts.secrets : parts.server)[name] = value;
  }
  return parts;
}

void store_server(char* name, bool exists, List* changes) {
  run(pg::call([&]() -> void* {
    if (exists) {
      AlterForeignServerStmt* alter = makeNode(AlterForeignServerStmt);
      alter->servername = name;
      alter->options = changes;
      return alter;
    }
    CreateForeignServerStmt* create = makeNode(CreateForeignServerStmt);
    create->servername = name;
    create->fdwname = pstrdup("kafka_stream");
    create->options = changes;
    return create;
  }));
}

template <typename Statement>
void* about_secrets(Statement* statement, char* name, List* changes) {
  statement->user = makeNode(RoleSpec);
  statement->user->roletype = ROLESPEC_PUBLIC;
  statement->user->location = -1;
  statement->servername = name;
  statement->options = changes;
  return statement;
}

void store_secrets(char* name, bool exist, List* changes) {
  run(pg::call([&] {
    return exist ? about_secrets(makeNode(AlterUserMappingStmt), name, changes)
                 : about_secrets(makeNode(CreateUserMappingStmt), name, changes);
  }));
}

// `before` has no id if the profile is new.
void store(const string& name, const Profile& before, const Profile& after) {
  catalog::check_may_set(after.options);
  catalog::connection_properties(after);
  const bool exists = OidIsValid(before.id);
  const Parts old_parts = parts_of(before);
  const Parts parts = parts_of(after);
  if (parts.server != old_parts.server) {
    store_server(server_text(name), exists, option_changes(old_parts.server, parts.server));
  }
  if (parts.secrets != old_parts.secrets) {
    store_secrets(server_text(name), exists && catalog::has_user_mapping(before.id),
                  option_changes(old_parts.secrets, parts.secrets));
  }
}

// Its errors quote no value.
void merge_options(Properties& options, const std::optional<pg::Jsonb>& changes) {
  Arena arena;
  const Value given = changes ? parse_json(changes->text, arena) : Value();
  if (given.is_null()) return;
  if (given.kind() != Kind::Record) {
    throw Error(sqlstate::invalid_parameter, "a profile's options must be a JSON object");
  }
  Properties added;
  for (const Field& option : given.fields()) {
    const string name(option.name);
    kafka::profile_option(name);
    if (option.value.is_null()) {
      options.erase(name);
    } else if (option.value.kind() == Kind::Record || option.value.kind() == Kind::Array) {
      throw Error(sqlstate::invalid_parameter, concat("option ", in_quotes(name), " must be a single value"));
    } else {
      added[name] = Setting(name, option.value).text();
    }
  }
  registry::move_url_credentials(added);
  for (const auto& [name, value] : added) options[name] = value;
}

void check_name(const string& name) {
  if (!trim(name).empty() && pg::to_server(name).size() < NAMEDATALEN) return;
  throw Error(sqlstate::invalid_parameter, concat("invalid profile name ", in_quotes(name)))
      .with_hint(concat("A name is not blank, and has at most ", NAMEDATALEN - 1, " bytes."));
}

Datum create(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto name = arguments.required<string>(0, "name");
  check_name(name);
  Profile profile;
  profile.brokers = arguments.required<string>(1, "brokers");
  merge_options(profile.options, arguments.optional<pg::Jsonb>(2));
  const bool exists = OidIsValid(catalog::profile_id(name, true));
  if (exists && !arguments.required<bool>(3, "or_replace")) {
    throw Error(sqlstate::duplicate_object, concat("profile ", in_quotes(name), " already exists"))
        .with_hint("To change it, pass or_replace => true.");
  }
  store(name, exists ? catalog::lock_own_profile(name) : Profile(), profile);
  return 0;
}

Datum alter(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto name = arguments.required<string>(0, "name");
  const Profile before = catalog::lock_own_profile(name);
  Profile profile = before;
  profile.brokers = arguments.optional<string>(1).value_or(profile.brokers);
  merge_options(profile.options, arguments.optional<pg::Jsonb>(2));
  store(name, before, profile);
  return 0;
}

// By the newest catalog, as the drop itself goes, and not by the transaction's snapshot.
void check_has_no_tables(Oid profile, const string& name) {
  const List* tables = pg::call([&] {
    List* found = NIL;
    Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple tuple = systable_getnext(scan)) {
      const auto* table = reinterpret_cast<Form_pg_foreign_table>(GETSTRUCT(tuple));
      if (table->ftserver == profile) found = lappend_oid(found, table->ftrelid);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
  });
  if (tables == NIL) return;
  std::vector<string> names;
  for (const Oid table : pg::to_vector(tables)) names.push_back(pg::relation_name(table));
  throw Error(sqlstate::dependent_objects,
              concat("profile ", in_quotes(name), " cannot be dropped because foreign tables use it"))
      .with_detail(concat("It is used by ", join(names, ", "), "."))
      .with_hint("Drop them with DROP FOREIGN TABLE.");
}

Datum drop(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto name = arguments.required<string>(0, "name");
  const Oid id = catalog::profile_id(name, arguments.required<bool>(1, "if_exists"));
  if (!OidIsValid(id)) {
    pg::report(NOTICE, concat("profile ", in_quotes(name), " does not exist, skipping"));
    return 0;
  }
  check_has_no_tables(id, name);
  char* server = server_text(name);
  DropStmt* statement = pg::call([&] {
    DropStmt* made = makeNode(DropStmt);
    made->removeType = OBJECT_FOREIGN_SERVER;
    made->objects = lappend(NIL, makeString(server));
    made->behavior = DROP_CASCADE;
    return made;
  });
  // The cascade can reach only the profile's own secrets, which is not worth a notice.
  pg::with_settings({{"client_min_messages", "warning"}}, [&] { run(statement); });
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_profile_create, kafka_stream::create)
KAFKA_STREAM_SQL_FUNCTION(kafka_profile_alter, kafka_stream::alter)
KAFKA_STREAM_SQL_FUNCTION(kafka_profile_drop, kafka_stream::drop)
