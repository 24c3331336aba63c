#pragma once

#include <functional>

#include "format/schema_source.h"
#include "pg/broker_wait.h"

namespace kafka_stream {

// For a user's call: runs `work` again for as long as the schema that it lacks is on its way.
inline void awaiting_schemas(const std::function<void()>& work) {
  for (;;) {
    try {
      return work();
    } catch (const SchemaUnavailable& unavailable) {
      if (unavailable.has_failed) throw;
    }
    pg::wait_for_wakeup(std::chrono::milliseconds(100));
  }
}

}  // namespace kafka_stream
