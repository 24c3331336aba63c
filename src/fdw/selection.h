#pragma once

#include <optional>

#include "base/message.h"
#include "fdw/number_set.h"

namespace kafka_stream::fdw {

// The messages that a scan wants.
struct Selection {
  NumberSet partitions;
  NumberSet offsets;
  std::optional<NumberSet> times;  // In milliseconds. A message that has no time is in no such set.

  bool wants(const Message& message) const {
    return offsets.contains(message.offset) &&
           (!times || (message.timestamp_ms && times->contains(*message.timestamp_ms)));
  }
};

}  // namespace kafka_stream::fdw
