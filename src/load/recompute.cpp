#include "load/recompute.h"

#include <algorithm>

#include "load/rounds.h"

namespace kafka_stream {

Recomputer::Recomputer(const TargetTable& target, const StreamSpec& spec, const std::optional<Key>& key,
                       RowBuilder& builder)
    : column_count_(target.columns.size()),
      keeps_on_null_(spec.options.keep_on_null),
      stored_wins_(spec.mode == Mode::Deduplicate),
      builder_(builder) {
  if ((spec.mode != Mode::Upsert && !stored_wins_) || !key) return;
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

// A helper field is not stored, so there is nothing to compute from in its place.
bool Recomputer::is_null_for_want_of_helper(const Row& row, const ComputedColumn& computed) const {
  return row.nulls[computed.column] &&
         std::any_of(computed.inputs.begin(), computed.inputs.end(),
                     [&](size_t input) { return input >= column_count_ && lacks(row, input); });
}

bool Recomputer::is_needed_for(const Row& row) const {
  if (stored_wins_ && !stored_inputs_.empty()) return true;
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
    bool needs_stored = stored_wins_ && !stored_inputs_.empty();
    for (const ComputedColumn& computed : computed_) {
      const auto is_lacking = [&](size_t input) { return lacks(*row, input); };
      const auto is_lacking_column = [&](size_t input) { return input < column_count_ && is_lacking(input); };
      const bool lacks_column =
          std::any_of(computed.inputs.begin(), computed.inputs.end(), is_lacking_column);
      if (std::all_of(computed.inputs.begin(), computed.inputs.end(), is_lacking) ||
          (!lacks_column && is_null_for_want_of_helper(*row, computed))) {
        copy->unset(computed.column);
      } else {
        needs_stored |= lacks_column;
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
      if (lacks(row, stored_inputs_[i]) || (stored_wins_ && !stored[i].isnull))
        merged.set(stored_inputs_[i], stored[i]);
    }
    for (const ComputedColumn& computed : computed_) {
      if (!row.has(computed.column)) continue;
      row.set(computed.column, builder_.compute(computed.column, merged, arena));
      if (is_null_for_want_of_helper(row, computed)) row.unset(computed.column);
    }
  });
  return result;
}

}  // namespace kafka_stream
