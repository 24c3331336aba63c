#pragma once

#include <cstdint>

namespace kafka_stream::catalog {

// Transaction ids with their epochs, so that they never wrap round.
struct Horizon {
  uint64_t current;
  // Versions of offsets that this or a later transaction replaced cannot be removed yet.
  uint64_t oldest_needed;
};

// In a transaction that has written.
Horizon horizon_of_offsets();

}  // namespace kafka_stream::catalog
