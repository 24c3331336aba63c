#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace kafka_stream {

// How many of the sorted bounds are at or below `value`. Unlike std::upper_bound, it has no branch that
// scattered values would make the processor guess wrong.
inline size_t bounds_up_to(std::span<const int64_t> bounds, int64_t value) {
  if (bounds.empty()) return 0;
  size_t first = 0;
  for (size_t left = bounds.size(); left > 1; left -= left / 2) {
    const size_t middle = first + left / 2;
    first = bounds[middle] <= value ? middle : first;
  }
  return first + (bounds[first] <= value ? 1 : 0);
}

}  // namespace kafka_stream
