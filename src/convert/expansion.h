#pragma once

#include "pg/server.h"

#include "base/arena.h"
#include "format/decoder.h"

extern "C" {
#include "utils/memutils.h"
}

namespace kafka_stream::convert {

// The memory that conversion takes from now on. Padding, or a field that many columns take, can make one row
// any number of times larger than its message.
class Expansion {
 public:
  explicit Expansion(const Arena& arena) : arena_(arena), most_bytes_(bytes_in_use() + max_expanded_bytes) {}

  void check() const {
    if (bytes_in_use() > most_bytes_) throw expands_too_far();
  }

  // Quicker, and enough between columns, as no large value is converted without the arena.
  void check_if_arena_grew() const {
    if (arena_.reserved_bytes() != arena_bytes_before_) check();
  }

 private:
  size_t bytes_in_use() const {
    return arena_.reserved_bytes() + MemoryContextMemAllocated(CurrentMemoryContext, false);
  }

  const Arena& arena_;
  size_t arena_bytes_before_ = arena_.reserved_bytes();
  size_t most_bytes_;
};

}  // namespace kafka_stream::convert
