#pragma once

#include "pg/server.h"

// Privilege checks, whose functions differ between versions of PostgreSQL.
namespace kafka_stream::pg {

// Whether the current role is that role, or inherits its rights.
bool acts_for(Oid role);
bool can_become(Oid role);
bool is_monitor();
bool owns_database(Oid database);
bool may_use_wrapper(Oid role, Oid wrapper);
bool may_use_server(Oid role, Oid server);
bool may_insert(Oid role, Oid relation);
// Whether a background worker can connect as this role.
bool may_run_worker(Oid role);

}  // namespace kafka_stream::pg
