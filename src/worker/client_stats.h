#pragma once

#include <string>
#include <string_view>

namespace kafka_stream::worker {

// The totals and the brokers of librdkafka's statistics, as JSON of at most `limit` bytes. The whole has a
// kilobyte for every partition.
std::string summarise_client_stats(std::string_view json, size_t limit);

}  // namespace kafka_stream::worker
