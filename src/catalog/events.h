#pragma once

#include <optional>
#include <string>

#include "kafka/partition.h"
#include "pg/datum.h"

namespace kafka_stream::catalog {

// For the `detail` of a reset or a gap.
std::string move_as_json(const kafka::Partition& partition, int64_t from_offset, int64_t to_offset);

// `detail` is JSON. A stream keeps its latest 200 events of each kind.
void record_event(const std::string& stream, std::string_view kind, const std::string& message,
                  const std::optional<std::string>& detail = std::nullopt,
                  const std::optional<pg::Uuid>& reset_id = std::nullopt);

}  // namespace kafka_stream::catalog
