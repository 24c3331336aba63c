#include "api/replacement.h"

#include <algorithm>

#include "api/definition.h"

namespace kafka_stream {
namespace {

// Leaves out what a user cannot write in a mapping.
MappingEntry as_written(MappingEntry entry) {
  entry.field_name = entry.column;
  entry.search_path.clear();
  if (entry.unit_inferred) entry.unit = TimeUnit::None;
  entry.unit_inferred = entry.type_inferred = false;
  return entry;
}

bool is_by_name(const MappingEntry& entry) {
  MappingEntry plain;
  plain.column = plain.field_name = entry.column;
  return as_written(entry) == plain;
}

// Returns whether any entry differs. Those that do not are taken over whole.
bool carry_over_mapping(catalog::Stream before, catalog::Stream& wanted) {
  bool differs = false;
  for (MappingEntry& entry : wanted.mapping) {
    const MappingEntry& old_entry = before.entry_for(entry.column);
    if (as_written(old_entry) == as_written(entry)) {
      entry = old_entry;
    } else {
      entry.search_path = wanted.search_path;
      differs = true;
    }
  }
  for (const MappingEntry& old_entry : before.mapping) {
    const auto is_same_column = [&](const MappingEntry& entry) { return entry.column == old_entry.column; };
    if (std::any_of(wanted.mapping.begin(), wanted.mapping.end(), is_same_column)) continue;
    const bool is_learnt = is_by_name(old_entry) || old_entry.type_inferred;
    differs |= !is_learnt;
    if (is_learnt && wanted.target == before.target) wanted.mapping.push_back(old_entry);
  }
  return differs;
}

}  // namespace

std::optional<catalog::Stream> replacement(const catalog::Stream& before, catalog::Stream wanted) {
  const bool mapping_differs = carry_over_mapping(before, wanted);
  const Options old_options = before.spec().options;
  const Options options = wanted.spec().options;
  wanted.owner = before.owner;
  wanted.default_timezone = before.default_timezone;
  wanted.search_path = before.search_path;
  if (options.filter == old_options.filter) wanted.filter_search_path = before.filter_search_path;
  if (options.then == old_options.then) wanted.then_search_path = before.then_search_path;
  if (!before.start_from) wanted.start_from.reset();
  if (!mapping_differs && wanted.target == before.target) wanted.csv_positions = before.csv_positions;

  catalog::Stream same_but_for_order = wanted;
  same_but_for_order.mapping = before.mapping;
  if (!mapping_differs && same_but_for_order == before) return std::nullopt;
  check_and_complete(wanted);
  return wanted;
}

}  // namespace kafka_stream
