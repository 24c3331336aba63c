// The wrapper's validator and the event triggers, which hold every command on a profile to the same rules.

#include "api/definition.h"
#include "api/event_trigger.h"
#include "base/text.h"
#include "catalog/events.h"
#include "catalog/lock.h"
#include "catalog/outbox.h"
#include "catalog/profiles.h"
#include "catalog/query.h"
#include "fdw/foreign_table.h"
#include "kafka/security.h"
#include "pg/encoding.h"
#include "pg/guard.h"
#include "pg/privileges.h"
#include "worker/shared.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_attribute_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "catalog/pg_foreign_table_d.h"
#include "catalog/pg_user_mapping_d.h"
#include "nodes/parsenodes.h"
}

namespace kafka_stream {
namespace {

using std::string;

void check_options(const kafka::Properties& options, bool are_secrets) {
  catalog::check_may_set(options);
  for (const auto& [name, value] : options) {
    if (kafka::profile_option(name).is_secret != are_secrets) {
      throw Error(sqlstate::invalid_parameter,
                  concat("option ", in_quotes(name), are_secrets ? " is not a secret" : " is a secret"))
          .with_hint(are_secrets ? "Set it on the server."
                                 : "Set it on the server's user mapping for PUBLIC.");
    }
    kafka::check_profile_value(name, value);
  }
}

// A restore makes the server before its secrets, so completeness is checked only when a profile is used.
Datum validate_options(FunctionCallInfo fcinfo) {
  pg::prepare_encoding();
  kafka::Properties options =
      catalog::to_properties(pg::call([&] { return untransformRelOptions(PG_GETARG_DATUM(0)); }));
  const Oid owner_catalog = PG_GETARG_OID(1);
  if (owner_catalog == ForeignServerRelationId) {
    const auto brokers = options.extract("brokers");
    if (brokers.empty()) throw Error(sqlstate::invalid_parameter, "a profile needs the option \"brokers\"");
    kafka::check_brokers(brokers.mapped());
    check_options(options, false);
  } else if (owner_catalog == UserMappingRelationId) {
    if (options.contains("brokers")) {
      throw Error(sqlstate::invalid_parameter, "option \"brokers\" can be set only on the server");
    }
    check_options(options, true);
  } else if (owner_catalog == ForeignTableRelationId) {
    fdw::check_table_options(options);
  } else if (owner_catalog == AttributeRelationId) {
    fdw::check_column_options(options);
  } else if (!options.empty()) {
    throw Error(sqlstate::invalid_parameter, "the wrapper kafka_stream takes no options");
  }
  return 0;
}

void check_unused(const string& profile) {
  std::vector<string> users = catalog::streams_using(profile);
  if (users.empty()) return;
  const size_t others = std::erase_if(users, [](const string& name) {
    const std::optional<catalog::Stream> stream = catalog::find_stream(name);
    return !stream || !pg::acts_for(stream->owner);
  });
  if (others > 0) users.push_back(concat(others, others == 1 ? " stream" : " streams", " of other roles"));
  throw Error(sqlstate::dependent_objects,
              concat("profile ", in_quotes(profile), " cannot be dropped because Kafka streams use it"))
      .with_detail(concat("It is used by ", join(users, ", "), "."))
      .with_hint("Drop them with kafka_stream_drop, or give them another profile with kafka_stream_alter.");
}

void check_drops() {
  for (catalog::Record& server : catalog::query(
           "SELECT address_names[1] FROM pg_event_trigger_dropped_objects() WHERE object_type = 'server'")) {
    const auto profile = server.next<string>();
    check_unused(profile);
    catalog::forget_outbox(profile);
  }
}

void follow_rename(const string& old_name, const string& new_name) {
  if (!OidIsValid(catalog::profile_id(new_name, true))) return;
  catalog::rename_outbox(old_name, new_name);
  for (const string& name : catalog::streams_using(old_name)) {
    catalog::lock_for_change(name);
    std::optional<catalog::Stream> stream = catalog::find_stream(name);
    if (!stream || stream->profile != old_name) continue;
    stream->profile = new_name;
    (worker::is_preloaded() ? save_change : catalog::save_stream)(*stream);
    catalog::record_event(name, "ddl",
                          concat("profile ", in_quotes(old_name), " was renamed to ", in_quotes(new_name)));
  }
}

// The validator has seen the server's options or its secrets, but not both.
void check_change(const char* server) {
  const Oid id = catalog::profile_id(pg::from_server(server), true);
  if (OidIsValid(id)) catalog::check_may_set(catalog::stored_profile(id).options);
}

void check_new_mapping(const CreateUserMappingStmt& mapping) {
  const string server = pg::from_server(mapping.servername);
  if (mapping.user->roletype != ROLESPEC_PUBLIC && OidIsValid(catalog::profile_id(server, true))) {
    throw Error(sqlstate::not_supported,
                concat("profile ", in_quotes(server), " can have a user mapping only for PUBLIC"))
        .with_hint("For other credentials, make another profile.");
  }
  check_change(mapping.servername);
}

void check_statement(Node* statement) {
  if (IsA(statement, RenameStmt)) {
    const RenameStmt* rename = castNode(RenameStmt, statement);
    follow_rename(pg::from_server(strVal(rename->object)), pg::from_server(rename->newname));
  } else if (IsA(statement, AlterForeignServerStmt)) {
    check_change(castNode(AlterForeignServerStmt, statement)->servername);
  } else if (IsA(statement, CreateUserMappingStmt)) {
    check_new_mapping(*castNode(CreateUserMappingStmt, statement));
  } else if (IsA(statement, AlterUserMappingStmt)) {
    check_change(castNode(AlterUserMappingStmt, statement)->servername);
  } else if (IsA(statement, DropUserMappingStmt)) {
    check_change(castNode(DropUserMappingStmt, statement)->servername);
  }
}

Datum follow_profile_ddl(FunctionCallInfo fcinfo) {
  return handle_ddl_event(fcinfo, check_drops, check_statement);
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_validate_options, kafka_stream::validate_options)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_follow_profile_ddl, kafka_stream::follow_profile_ddl)
