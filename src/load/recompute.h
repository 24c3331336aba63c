#pragma once

#include <vector>

#include "load/table.h"
#include "rows/row_builder.h"

namespace kafka_stream {

// An upsert keeps the stored value of a field that its message lacks. A column computed from that field must
// then come from the stored value too, and not from the default that stood in for it.
class Recomputer {
 public:
  Recomputer(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key,
             RowBuilder& builder);

  bool is_needed_for(const Row& row) const;

  // The rows as they should update stored ones, in the same order.
  std::vector<const Row*> for_update(Rows rows, Table& table, Arena& arena) const;

 private:
  bool is_null_for_want_of_helper(const Row& row, const ComputedColumn& computed) const;
  bool lacks(const Row& row, size_t input) const;

  const size_t column_count_;
  const bool keeps_on_null_;
  const bool stored_wins_;
  RowBuilder& builder_;
  std::vector<ComputedColumn> computed_;
  std::vector<size_t> stored_inputs_;
};

}  // namespace kafka_stream
