#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/stream_spec.h"
#include "load/target.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Columns that identify a row, compared as their unique index compares them.
struct Key {
  struct Part {
    size_t column;
    Oid less_than;
    Oid collation;
    std::string equals_sql;  // With the collation, to go between two values.
  };

  std::vector<Part> parts;
  bool is_primary = false;
  bool nulls_are_equal = false;
  bool is_arbiter = false;  // ON CONFLICT can use it.

  std::vector<size_t> columns() const;
  bool includes(size_t column) const;

  // Numbers the rows' keys in sorted order, so that equal keys get equal numbers.
  std::vector<uint32_t> rank(std::span<const Row* const> rows) const;
};

// The operator by its full name, to go between two values.
std::string operator_sql(Oid comparison);

// The unique indexes on plain columns that cover the whole table.
std::vector<Key> unique_keys(const TargetTable& target);

// The key that the stream's mode or its deletes need, if they need one. Throws if the options do not fit.
std::optional<Key> resolve_key(const TargetTable& target, const StreamSpec& spec);

}  // namespace kafka_stream
