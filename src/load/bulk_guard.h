#pragma once

#include "load/statements.h"

extern "C" {
#include "nodes/plannodes.h"
#include "utils/relcache.h"
}

namespace kafka_stream {

// These decide whether rows may be stored in groups, which is only where nothing could tell that from an
// INSERT. They are plain server code, and the table must be locked.

// What holds for a table or a partition, however rows come to it.
bool storage_allows_bulk(Relation table);

// What holds only for the table that the INSERT names: its defaults, and its own bounds if it is a partition.
bool target_allows_bulk(const TargetTable& target, const Shape& shape);

// Extensions such as Citus and TimescaleDB keep rows elsewhere than in what looks like a plain table. Only
// their plans for an INSERT give them away.
bool plan_allows_bulk(const PlannedStmt& insert, Oid target);

}  // namespace kafka_stream
