#pragma once

#include "pg/server.h"

#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "catalog/profiles.h"

struct EState;

namespace kafka_stream::fdw {

// What the options of a foreign table and of its columns say.
struct TopicTable {
  Oid relation = InvalidOid;
  Oid row_type = InvalidOid;
  Oid server = InvalidOid;
  std::string profile_name;
  std::string topic;
  // Its mapping has an entry for each column with options. resolve_targets() says what feeds every column.
  StreamSpec spec;
  std::string subject;
  std::vector<std::string> key;  // Columns that exist.
  bool skips_bad_messages = false;
};

// Checks no rights, and reads no secrets.
TopicTable describe_table(Oid relation);

// Refuses a role that lacks USAGE on it.
catalog::Profile profile_of(const TopicTable& table, Oid user);

// Whose rights apply to this entry of the range table: under a view, its owner's. 0 means the current user's.
Oid user_of(EState* state, Index range_table_index);

// For the validator, which is not told whose options it sees.
void check_table_options(const kafka::Properties& options);
void check_column_options(const kafka::Properties& options);

}  // namespace kafka_stream::fdw
