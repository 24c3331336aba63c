#pragma once

#include "pg/server.h"

#include <functional>

extern "C" {
#include "catalog/pg_class.h"
}

// For code that alters users' tables.
namespace kafka_stream::pg {

// The table must be locked.
FormData_pg_class class_of(Oid table);

// Autovacuum gives way only to a process that has waited for deadlock_timeout, and a worker's lock_timeout is
// shorter than the server's.
void with_autovacuum_giving_way(const std::function<void()>& work);

}  // namespace kafka_stream::pg
