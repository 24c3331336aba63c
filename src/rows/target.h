#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "mapping/source.h"

namespace kafka_stream {

// A column or a helper field, with what the mapping says about it.
struct Target {
  enum class Feed { Nothing, Name, Source, Expression };

  std::string name;  // Empty for a dropped column.
  std::string field_name;
  Oid type = InvalidOid;
  int32 typmod = -1;
  Oid collation = InvalidOid;
  bool generated = false;
  bool always_identity = false;  // Not under an envelope, whose values override it.

  Feed feed = Feed::Nothing;
  Source source;
  const MappingEntry* entry = nullptr;

  bool has_source(Origin origin) const { return feed == Feed::Source && source.origin == origin; }
  bool takes_from_fields() const { return feed == Feed::Name || has_source(Origin::Record); }
  bool takes_from_metadata() const {
    return feed == Feed::Source && !takes_from_fields() && !has_source(Origin::Rest);
  }
};

struct Targets {
  Oid relation = InvalidOid;
  size_t column_count = 0;
  std::vector<Target> all;  // The columns by attribute number less one, and then the helper fields.
  std::vector<size_t> key;  // The columns that identify a row, if the mode has such.

  std::vector<std::string> key_names() const;
};

// Locks the row type's relation until the transaction ends. The spec must outlive the result.
Targets resolve_targets(const StreamSpec& spec, Oid row_type, const std::vector<size_t>& key = {});

}  // namespace kafka_stream
