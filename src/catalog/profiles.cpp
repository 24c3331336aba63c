#include "catalog/profiles.h"

#include "base/text.h"
#include "kafka/security.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"

extern "C" {
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/syscache.h"
}

namespace kafka_stream::catalog {
namespace {

void add_options(List* options, kafka::Properties& properties) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = static_cast<DefElem*>(list_nth(options, i));
    properties[pg::from_server(option->defname)] =
        pg::from_server(pg::call([&] { return defGetString(option); }));
  }
}

}  // namespace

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

Profile read_profile(const std::string& name, Oid user) {
  Profile profile;
  profile.id = profile_id(name);
  if (!pg::may_use_server(user, profile.id)) {
    const std::string role = pg::role_name(user);
    throw Error(sqlstate::insufficient_privilege,
                concat("permission denied: role ", in_quotes(role), " may not use profile ", in_quotes(name)))
        .with_hint(concat("Its owner can GRANT USAGE ON FOREIGN SERVER ", pg::quote_name(name), " TO ",
                          pg::quote_name(role), "."));
  }
  add_options(pg::call([&] { return GetForeignServer(profile.id)->options; }), profile.options);
  add_options(pg::call([&] {
                const bool has_secrets = SearchSysCacheExists2(
                    USERMAPPINGUSERSERVER, ObjectIdGetDatum(InvalidOid), ObjectIdGetDatum(profile.id));
                return has_secrets ? GetUserMapping(InvalidOid, profile.id)->options : NIL;
              }),
              profile.options);
  profile.brokers = profile.options["brokers"];
  profile.options.erase("brokers");
  return profile;
}

}  // namespace kafka_stream::catalog
