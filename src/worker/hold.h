#pragma once

#include "pg/server.h"

namespace kafka_stream::worker {

// Ends the database's workers, and starts no others there until the current transaction ends.
void hold_database(Oid database);

// If the current transaction commits, removes the tasks of a database that it has dropped.
void forget_database_at_commit(Oid database);

}  // namespace kafka_stream::worker
