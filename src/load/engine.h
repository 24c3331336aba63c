#pragma once

#include "pg/server.h"

namespace kafka_stream {

// Who keeps a table's rows. To the server's own catalog, all of these are plain heaps.
enum class Engine {
  Plain,
  Hypertable,
  CitusLocal,  // Known to Citus, and kept on the coordinator.
  CitusWhole,  // A reference table, or a table of one shard.
  CitusSharded,
};

inline bool is_on_nodes(Engine engine) {
  return engine == Engine::CitusWhole || engine == Engine::CitusSharded;
}

inline bool is_citus(Engine engine) {
  return engine == Engine::CitusLocal || is_on_nodes(engine);
}

bool has_citus();

// For a view, that of the table behind it. The relation must be locked.
Engine engine_of(Oid relation);

}  // namespace kafka_stream
