#pragma once

#include "pg/server.h"

#include <string>

#include "kafka/settings.h"

extern "C" {
#include "nodes/pg_list.h"
}

namespace kafka_stream::catalog {

// A foreign server of the wrapper kafka_stream, with the secrets of its PUBLIC user mapping.
struct Profile {
  Oid id = InvalidOid;
  std::string brokers;
  kafka::Properties options;
};

// Refuses a role that lacks USAGE on it. The result has secrets, and must reach nothing but a Client.
Profile read_profile(const std::string& name, Oid user);

// The same with no check of rights.
Profile stored_profile(Oid id);

// Of a server or a user mapping, from a list of DefElem.
kafka::Properties to_properties(List* options);

// Checks it, and gives what Client::open needs.
kafka::Properties connection_properties(const Profile& profile);

// Throws if there is no such profile, unless `may_be_missing`.
Oid profile_id(const std::string& name, bool may_be_missing = false);

// Until the transaction ends, keeps it from being dropped or renamed.
void pin_profile(const std::string& name);
// Keeps other changes out too. Refuses anyone but its owner.
Profile lock_own_profile(const std::string& name);

bool has_user_mapping(Oid profile);

// Refuses a caller who may not make a profile with all of these options. Whoever changes one option of a
// profile answers for the rest, or could send a file that another role chose to a broker of their own.
void check_may_set(const kafka::Properties& options);

Oid wrapper_id();
// Refuses a role that may not make the server connect to an address of its choice.
void check_may_use_wrapper(Oid role);

}  // namespace kafka_stream::catalog
