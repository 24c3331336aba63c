#pragma once

#include "pg/server.h"

#include <string>

#include "kafka/settings.h"

namespace kafka_stream::catalog {

// A foreign server of the wrapper kafka_stream, with the secrets of its PUBLIC user mapping.
struct Profile {
  Oid id = InvalidOid;
  std::string brokers;
  kafka::Properties options;
};

// Refuses a role that lacks USAGE on it. The result has secrets, and must reach nothing but a Client.
Profile read_profile(const std::string& name, Oid user);

// Checks it, and gives what Client::open needs.
kafka::Properties connection_properties(const Profile& profile);

// Throws if there is no such profile, unless `may_be_missing`.
Oid profile_id(const std::string& name, bool may_be_missing = false);

Oid wrapper_id();
// Refuses a role that may not make the server connect to an address of its choice.
void check_may_use_wrapper(Oid role);

}  // namespace kafka_stream::catalog
