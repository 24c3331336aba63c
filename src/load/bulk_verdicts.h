#pragma once

#include "pg/server.h"

extern "C" {
#include "utils/relcache.h"
}

// A target can have thousands of partitions, so what the guards say of each is kept until it changes. This is
// plain server code.
namespace kafka_stream {

// Whether the table, and every partition beneath it, passes storage_allows_bulk().
bool tree_allows_bulk(Oid table);

// A partition is locked only when a row reaches it, and may have changed by then. That fails the transaction,
// with an error that says to try again.
void require_bulk_still_allowed(Relation partition);

}  // namespace kafka_stream
