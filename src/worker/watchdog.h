#pragma once

#include "pg/server.h"

#include <vector>

extern "C" {
#include "datatype/timestamp.h"
#include "storage/lock.h"
}

namespace kafka_stream::worker {

// A worker cannot act while it is inside a statement, so the launcher does this for it: it cancels a batch
// that has kept a user's DDL or administration waiting or has passed its deadline, and records whom a slow
// batch is waiting for.
void watch_batches(TimestampTz now);

// The other processes that hold this lock in a mode that conflicts with `mode`.
std::vector<int32_t> holders_of(const LOCKTAG& tag, LOCKMODE mode);

}  // namespace kafka_stream::worker
