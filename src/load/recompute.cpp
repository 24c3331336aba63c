#include "load/recompute.h"

#include <algorithm>

#include "load/rounds.h"

namespace kafka_stream {

Recomputer::Recomputer(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key,
                       RowBuilder& builder)
    : column_count_(target.columns.size()), keeps_on_null_(spec.options.keep_on_null), builder_(builder) {
  if (spec.mode != Mode::Upsert || !key) return;
  computed_ = builder.computed_columns();
  std::erase_if(computed_, [&](const ComputedColumn& computed) {
    return computed.inputs.empty() || key->includes(computed.column);
  });
  for (const ComputedColumn& computed : computed_) {
    for (const size_t input : computed.inputs) {
      if (input < column_count_ && std::count(stored_inputs_.begin(), stored_inputs_.end(), input) == 0) {
        stored_inputs_.push_back(input);
      }
    }
  }
}

bool Recomputer::lacks(const Row& row, size_t input) const {
  return !row.has(input) || (keeps_on_null_ && row.nulls[input]);
}

bool Recomputer::is_needed_for(const Row& row) const {
  return std::any_of(computed_.begin(), computed_.end(), [&](const ComputedColumn& computed) {
    return std::any_of(computed.inputs.begin(), computed.inputs.end(),
                       [&](size_t input) { return lacks(row, input); });
  });
}

std::vector<const Row*> Recomputer::for_update(Rows rows, Table& table, Arena& arena) const {
  std::vector<const Row*> result(rows.begin(), rows.end());
  std::vector<Row*> incomplete;
  for (const Row*& row : result) {
    if (!is_needed_for(*row)) continue;
    Row* copy = copy_row(*row, builder_.row_width(), arena);
    bool needs_stored = false;
    for (const ComputedColumn& computed : computed_) {
      const auto is_lacking = [&](size_t input) { return lacks(*row, input); };
      if (std::all_of(computed.inputs.begin(), computed.inputs.end(), is_lacking)) {
        copy->unset(computed.column);
      } else {
        needs_stored |= std::any_of(computed.inputs.begin(), computed.inputs.end(),
                                    [&](size_t input) { return input < column_count_ && is_lacking(input); });
      }
    }
    if (needs_stored) incomplete.push_back(copy);
    row = copy;
  }

  const std::vector<const Row*> asked(incomplete.begin(), incomplete.end());
  table.read_stored(asked, stored_inputs_, [&](size_t index, std::span<const NullableDatum> stored) {
    Row& row = *incomplete.at(index);
    Row& merged = *copy_row(row, builder_.row_width(), arena);
    for (size_t i = 0; i < stored_inputs_.size(); ++i) {
      if (lacks(row, stored_inputs_[i])) merged.set(stored_inputs_[i], stored[i]);
    }
    for (const ComputedColumn& computed : computed_) {
      if (row.has(computed.column))
        row.set(computed.column, builder_.compute(computed.column, merged, arena));
    }
  });
  return result;
}

}  // namespace kafka_stream
