#include "load/rounds.h"

#include <algorithm>
#include <memory>
#include <numeric>

namespace kafka_stream {
namespace {

// A value longer than this could be refused by an index.
constexpr size_t longest_merged_value = 1000;

template <typename T>
T* copy_array(const T* items, size_t count, Arena& arena) {
  T* copy = arena.allocate_array<T>(count);
  std::copy_n(items, count, copy);
  return copy;
}

}  // namespace

Row* copy_row(const Row& row, size_t width, Arena& arena) {
  return std::construct_at(arena.allocate_array<Row>(1),
                           Row{copy_array(row.values, width, arena), copy_array(row.nulls, width, arena),
                               copy_array(row.presence, Row::presence_bytes(width), arena), row.message,
                               row.operation, row.needs_stored});
}

Groups split_in_order(Rows rows, const Key& key, size_t longest) {
  const std::vector<uint32_t> ranks = key.rank(rows);
  std::vector<size_t> last_group(rows.size());
  Groups groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (groups.empty() || last_group[ranks[i]] == groups.size() || groups.back().size() == longest ||
        groups.back().front()->operation != rows[i]->operation) {
      groups.emplace_back();
    }
    groups.back().push_back(rows[i]);
    last_group[ranks[i]] = groups.size();
  }
  return groups;
}

// A row that the table might refuse must be written, or its message would not be rejected.
bool Merger::can_merge(const Row& row) const {
  const bool writes_nulls = spec_.mode == Mode::Upsert && !spec_.options.keep_on_null;
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (!row.has(column)) continue;
    const TargetTable::Column& described = target_.columns[column];
    if (row.nulls[column] ? writes_nulls && described.not_null
                          : described.is_varlena &&
                                VARSIZE_ANY(DatumGetPointer(row.values[column])) > longest_merged_value) {
      return false;
    }
  }
  return true;
}

Row* Merger::copy(const Row& row) const {
  return copy_row(row, target_.columns.size(), arena_);
}

void Merger::merge(Row& into, const Row& later) const {
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (!later.has(column)) continue;
    const bool wins = spec_.mode == Mode::Upsert ? !(later.nulls[column] && spec_.options.keep_on_null)
                                                 : !into.has(column) || into.nulls[column];
    if (wins) into.set(column, {later.values[column], later.nulls[column]});
  }
}

Groups split_into_rounds(Rows rows, const Key& key, const Merger* merger) {
  const std::vector<uint32_t> ranks = key.rank(rows);
  // A counting sort, which keeps each key's rows in their order.
  std::vector<uint32_t> places(rows.size() + 1);
  for (const uint32_t rank : ranks) ++places[rank + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<uint32_t> order(rows.size());
  for (uint32_t i = 0; i < rows.size(); ++i) order[places[ranks[i]]++] = i;

  struct History {
    uint32_t rank = 0;
    size_t rounds = 0;
    bool exists = false;
    Row* merged = nullptr;
  } history;
  Groups groups;
  for (const uint32_t i : order) {
    if (ranks[i] != history.rank) history = {ranks[i]};
    const Row* row = rows[i];
    const bool is_delete = row->operation == Operation::Delete;
    if (merger == nullptr || is_delete || !history.exists || !merger->can_merge(*row)) {
      history.merged = nullptr;
    } else if (history.merged == nullptr) {
      row = history.merged = merger->copy(*row);
    } else {
      merger->merge(*history.merged, *row);
      continue;
    }
    history.exists = !is_delete;
    const size_t group = 2 * history.rounds++ + (is_delete ? 1 : 0);
    if (groups.size() <= group) groups.resize(group + 1);
    groups[group].push_back(row);
  }
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

size_t rows_within_repeats(Rows rows, const Key& key, uint32_t most) {
  if (rows.size() <= most) return rows.size();
  const std::vector<uint32_t> ranks = key.rank(rows);
  std::vector<uint32_t> counts(rows.size());
  size_t within = 0;
  while (within < rows.size() && ++counts[ranks[within]] <= most) ++within;
  return within;
}

}  // namespace kafka_stream
