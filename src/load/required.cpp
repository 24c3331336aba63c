#include "load/required.h"

namespace kafka_stream {

RequiredValues::RequiredValues(const TargetTable& target, std::optional<size_t> version_column)
    : target_(target), version_column_(version_column) {
  for (size_t column = 0; column < target.columns.size() && !target.is_view; ++column) {
    if (target.traits.required_routing_columns.contains(target.columns[column].name))
      routing_columns_.push_back(column);
  }
}

std::optional<Error> RequiredValues::find_fault(const Row& row) const {
  if (row.operation != Operation::Write) return std::nullopt;
  const auto fault = [&](size_t column, std::string_view code, std::string cause) {
    Error error(code, std::move(cause));
    error.column = target_.columns[column].name;
    return error;
  };
  if (version_column_ && (!row.has(*version_column_) || row.nulls[*version_column_])) {
    return fault(*version_column_, sqlstate::null_not_allowed,
                 "it is the stream's version_column, so every message must have it");
  }
  // The server looks for a partition first, and a missing partition is not a message's fault.
  for (const size_t column : routing_columns_) {
    if (row.nulls[column] && (row.has(column) || !target_.columns[column].has_default)) {
      return fault(column, sqlstate::not_null_violation, "null value violates its not-null constraint");
    }
  }
  return std::nullopt;
}

}  // namespace kafka_stream
