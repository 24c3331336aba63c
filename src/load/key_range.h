#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/key.h"
#include "pg/datum.h"

namespace kafka_stream {

// The least and the greatest value that some rows have in each key column. Before an UPDATE or a DELETE,
// TimescaleDB decompresses all that its constant conditions do not rule out, and a join rules out nothing.
// For any target but a hypertable, this is empty.
class KeyRange {
 public:
  // Its parameters follow one for each of the target's columns.
  KeyRange(const TargetTable& target, const std::optional<Key>& key);

  // Conditions on `stored`, each led by AND.
  const std::string& sql() const { return sql_; }
  std::vector<pg::Parameter> parameters(std::span<const Row* const> rows) const;

 private:
  const TargetTable& target_;
  std::vector<Key::Part> parts_;
  std::string sql_;
};

}  // namespace kafka_stream
