#pragma once

#include "pg/server.h"

#include <optional>
#include <string>
#include <vector>

#include "base/stream_spec.h"

namespace kafka_stream::catalog {

// A stream's definition, as stored.
struct Stream {
  std::string name;
  Oid owner = InvalidOid;
  std::string topic;
  Oid target = InvalidOid;  // Invalid once it has been dropped.
  std::optional<std::string> brokers;
  std::optional<std::string> profile;
  Format format = Format::Json;
  Mode mode = Mode::Insert;
  std::string options = "{}";
  std::optional<std::string> start_from;  // Until it has been stored as offsets.
  std::vector<std::string> csv_positions;
  std::string default_timezone;
  std::string search_path;
  std::string filter_search_path;
  std::string then_search_path;
  std::vector<MappingEntry> mapping;

  bool operator==(const Stream&) const = default;

  StreamSpec spec() const;
  // Adds the entry that matches by name if the column has none.
  MappingEntry& entry_for(const std::string& column);
};

struct DroppedTarget {
  Oid relation;
  std::optional<std::string> column;  // None if the whole relation was dropped.
};

// For the sql_drop event trigger.
std::vector<DroppedTarget> dropped_targets();

// These check no rights, and are for workers and for DDL that the server has allowed.
std::optional<Stream> find_stream(const std::string& name);
std::vector<std::string> stream_names();
std::vector<std::string> streams_into(Oid target);
std::vector<std::string> streams_owned_by(Oid role);
std::vector<std::string> streams_using(const std::string& profile);

// For the caller's own streams: another's is an error. The locking ones lock it until the transaction ends.
Stream own_stream(const std::string& name);
Stream lock_own_stream(const std::string& name);
std::optional<Stream> lock_own_stream_if_exists(const std::string& name);

// Inserts or replaces the definition, with its mapping.
void save_stream(const Stream& stream);

// Removes it from every table. Returns how many dead letters went with it.
int64_t delete_stream(const std::string& name);

// Whether the stream still had its `start_from` to resolve. Of several workers, only one is told so.
bool claim_start_from(const std::string& name);

// Returns false if another worker has fixed a different unit meanwhile.
bool save_inferred_unit(const std::string& name, const std::string& column, TimeUnit unit);

// `changes` over `options`, both JSON objects. A null removes a member, also within `kafka`.
std::string merge_options(const std::string& options, const std::string& changes);

}  // namespace kafka_stream::catalog
