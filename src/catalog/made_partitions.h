#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

// The partitions that streams have made, which are the only ones that `retention` may drop.
namespace kafka_stream::catalog {

void record_made_partition(const std::string& stream, Oid partition);

// Those of the candidates that the stream has made, in the same order.
std::vector<Oid> made_partitions_among(const std::string& stream, const std::vector<Oid>& candidates);

int64_t partitions_made_in_transaction(const std::string& stream);

// For the event triggers. A partition that has been detached is the user's, even if it is attached again.
void forget_dropped_partitions();
void forget_detached_partitions();

}  // namespace kafka_stream::catalog
