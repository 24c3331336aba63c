#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "load/target.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// The values that a row cannot be written without, where the server would not blame the row for lacking them.
class RequiredValues {
 public:
  RequiredValues(const TargetTable& target, std::optional<size_t> version_column);

  std::optional<Error> find_fault(const Row& row) const;

 private:
  const TargetTable& target_;
  std::optional<size_t> version_column_;
  std::vector<size_t> routing_columns_;
};

}  // namespace kafka_stream
