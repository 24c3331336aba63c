#include "catalog/profiles.h"

#include "base/text.h"
#include "kafka/security.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"

extern "C" {
#include "catalog/pg_authid_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "storage/lmgr.h"
#include "utils/syscache.h"
}

namespace kafka_stream::catalog {
namespace {

Oid lock_profile(const std::string& name, LOCKMODE mode) {
  for (;;) {
    const Oid id = profile_id(name);
    pg::call([&] { LockDatabaseObject(ForeignServerRelationId, id, 0, mode); });
    if (profile_id(name) == id) return id;
  }
}

void check_owns(Oid profile, const std::string& name) {
  if (pg::acts_for(pg::call([&] { return GetForeignServer(profile)->owner; }))) return;
  throw Error(sqlstate::insufficient_privilege, concat("must be owner of profile ", in_quotes(name)));
}

Error needs(const std::string& option, std::string_view privilege) {
  return Error(sqlstate::insufficient_privilege,
               concat("permission denied: a profile with this ", in_quotes(option), " needs ", privilege))
      .with_detail("That holds for making such a profile, and for changing any of its options.");
}

}  // namespace

kafka::Properties to_properties(List* options) {
  kafka::Properties properties;
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = static_cast<DefElem*>(list_nth(options, i));
    properties[pg::from_server(option->defname)] =
        pg::from_server(pg::call([&] { return option->arg == nullptr ? "" : defGetString(option); }));
  }
  return properties;
}

Oid wrapper_id() {
  return pg::call([] { return get_foreign_data_wrapper_oid("kafka_stream", false); });
}

void check_may_use_wrapper(Oid role) {
  if (pg::may_use_wrapper(role, wrapper_id())) return;
  const std::string name = pg::role_name(role);
  throw Error(sqlstate::insufficient_privilege, concat("permission denied: role ", in_quotes(name),
                                                       " may not connect to brokers of its choice"))
      .with_hint(
          concat("Use a profile, or have a superuser GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO ",
                 pg::quote_name(name), "."));
}

Oid profile_id(const std::string& name, bool may_be_missing) {
  const std::string text = pg::to_server(name);
  const ForeignServer* server = pg::call([&] { return GetForeignServerByName(text.c_str(), true); });
  if (server != nullptr && server->fdwid == wrapper_id()) return server->serverid;
  if (may_be_missing) return InvalidOid;
  throw Error(sqlstate::undefined_object, concat("profile ", in_quotes(name), " does not exist"));
}

kafka::Properties connection_properties(const Profile& profile) {
  kafka::check_brokers(profile.brokers);
  kafka::check_profile(profile.options);
  return kafka::overlay(profile.options, {{"bootstrap.servers", profile.brokers}});
}

bool has_user_mapping(Oid profile) {
  return pg::call([&] {
    return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(InvalidOid),
                                 ObjectIdGetDatum(profile));
  });
}

Profile stored_profile(Oid id) {
  Profile profile{id, "", to_properties(pg::call([&] { return GetForeignServer(id)->options; }))};
  if (has_user_mapping(id)) {
    profile.options.merge(to_properties(pg::call([&] { return GetUserMapping(InvalidOid, id)->options; })));
  }
  profile.brokers = profile.options["brokers"];
  profile.options.erase("brokers");
  return profile;
}

Profile read_profile(const std::string& name, Oid user) {
  const Oid id = profile_id(name);
  if (pg::may_use_server(user, id)) return stored_profile(id);
  const std::string role = pg::role_name(user);
  throw Error(sqlstate::insufficient_privilege,
              concat("permission denied: role ", in_quotes(role), " may not use profile ", in_quotes(name)))
      .with_hint(concat("Its owner can GRANT USAGE ON FOREIGN SERVER ", pg::quote_name(name), " TO ",
                        pg::quote_name(role), "."));
}

void pin_profile(const std::string& name) {
  lock_profile(name, AccessShareLock);
}

Profile lock_own_profile(const std::string& name) {
  // Checking first keeps anyone else from holding up the owner with this lock.
  check_owns(profile_id(name), name);
  const Oid id = lock_profile(name, ShareUpdateExclusiveLock);
  check_owns(id, name);
  return stored_profile(id);
}

void check_may_set(const kafka::Properties& options) {
  using Needs = kafka::ProfileOption::Needs;
  check_may_use_wrapper(GetUserId());
  for (const auto& [name, value] : options) {
    const Needs needed = kafka::privilege_for(name, value);
    if (needed == Needs::Superuser && !pg::call([] { return superuser(); })) throw needs(name, "a superuser");
    if (needed == Needs::ReadServerFiles && !pg::acts_for(ROLE_PG_READ_SERVER_FILES)) {
      throw needs(name, "the role pg_read_server_files");
    }
  }
}

}  // namespace kafka_stream::catalog
