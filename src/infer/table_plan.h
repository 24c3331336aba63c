#pragma once

#include <string>
#include <vector>

#include "infer/findings.h"

namespace kafka_stream {

struct PlannedColumn {
  MappingEntry entry;  // If it is unmapped, the table does not get the column.
  std::string type;
};

// The inferred columns, as the spec's mapping changes them and adds to them.
std::vector<PlannedColumn> plan_columns(const StreamSpec& spec, const Findings& findings);

// The option `key`, or else that of the messages if the stream needs one. A partitioned table's has the time.
std::vector<std::string> plan_key(const StreamSpec& spec, const Findings& findings,
                                  const std::vector<PlannedColumn>& columns);

// `table` is quoted.
std::string table_definition(const std::string& table, const std::vector<PlannedColumn>& columns,
                             const std::vector<std::string>& key, const Options& options);

}  // namespace kafka_stream
