#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kafka_stream {

struct PathStep {
  enum class Kind { Name, Index, Each };

  Kind kind = Kind::Name;
  std::string name;
  size_t index = 0;

  bool operator==(const PathStep&) const = default;
};

using Path = std::vector<PathStep>;

enum class Origin {
  Record,
  Key,
  Value,
  Topic,
  Partition,
  Offset,
  Timestamp,
  Headers,
  Rest,
  Op,
  EventSource,
  Tombstone
};

// Where a column's value comes from: `$.a[0]`, `@key.id`, `@offset`.
struct Source {
  Origin origin = Origin::Record;
  Path path;  // Within the record, the key or the event's source; for the headers, at most a name.
};

Source parse_source(std::string_view text);

// The part of a message that a column of this name, such as "offset" or "kafka_offset", is meant for.
std::optional<Origin> find_message_part(std::string_view column);

}  // namespace kafka_stream
