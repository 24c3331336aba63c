#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/message.h"

namespace kafka_stream::kafka {

struct Partition {
  std::string topic;
  int32_t number = 0;

  auto operator<=>(const Partition&) const = default;
  std::string describe() const;
};

inline Partition partition_of(const Message& message) {
  return {std::string(message.topic), message.partition};
}

// The offsets that Kafka holds. `newest` is the next one that a read_committed consumer would wait for.
struct Bounds {
  int64_t oldest = 0;
  int64_t newest = 0;
};

// Every partition of some topics. One that has no leader just now has no bounds.
using Survey = std::map<Partition, std::optional<Bounds>>;
using Offsets = std::map<Partition, int64_t>;

// Enough of a message to recognise it again, and so to tell that its topic was not replaced.
struct Fingerprint {
  int64_t offset = 0;
  int64_t hash = 0;
  std::optional<int64_t> timestamp_ms;

  bool operator==(const Fingerprint&) const = default;
};

// Fingerprints are stored, so this must give the same hash in every release.
Fingerprint fingerprint_of(const Message& message);

// How far a partition has been read.
struct Checkpoint {
  int64_t next_offset = 0;
  std::optional<Fingerprint> last_message;

  bool operator==(const Checkpoint&) const = default;
};

using Checkpoints = std::map<Partition, Checkpoint>;

}  // namespace kafka_stream::kafka
