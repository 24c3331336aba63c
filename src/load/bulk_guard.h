#pragma once

#include "load/statements.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace kafka_stream {

// These decide whether rows may be stored in groups, which is only where nothing could tell that from an
// INSERT. They are plain server code, and the target must be locked.

bool table_allows_bulk(const TargetTable& target, const Shape& shape);

// Extensions such as Citus and TimescaleDB keep rows elsewhere than in what looks like a plain table. Only
// their plans for an INSERT give them away.
bool plan_allows_bulk(const PlannedStmt& insert, Oid target);

}  // namespace kafka_stream
