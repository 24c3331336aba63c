#pragma once

#include <functional>
#include <string>

#include "kafka/client.h"
#include "kafka/partition.h"

namespace kafka_stream::kafka {

// Where to read from, as users write it in `start_from` and in a reset.
struct Position {
  enum class Kind { Earliest, Latest, Time, Offsets, Group };

  Kind kind = Kind::Earliest;
  int64_t time_ms = 0;
  std::string group;
  Offsets offsets;  // The topic is empty where the user named none.
};

// `parse_time` turns a time with a zone into milliseconds since 1970.
Position parse_position(std::string_view text, const std::function<int64_t(std::string_view)>& parse_time);

// The position as numbers: for the partitions that it names, or else for all of the survey. Refuses offsets
// that Kafka does not hold. For a group, the client must have it as its group.id. It may block, so ask
// through a Request.
Offsets resolve_position(Client& client, const Position& position, const Survey& survey);

// The part of that which needs no broker.
Offsets check_offsets(const Offsets& offsets, const Survey& survey);

// Throws if the partition had no leader to give them.
Bounds bounds_of(const Survey& survey, const Partition& partition);

}  // namespace kafka_stream::kafka
