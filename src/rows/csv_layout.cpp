#include "rows/csv_layout.h"

#include <algorithm>

#include "base/text.h"
#include "mapping/csv_header.h"
#include "mapping/field_matcher.h"

namespace kafka_stream {
namespace {

const PathStep* field_step(const Target& target) {
  return target.has_source(Origin::Record) && !target.source.path.empty() ? target.source.path.data()
                                                                          : nullptr;
}

// For each target, the position among `names` of the field that it takes, or FieldMatcher::none.
std::vector<uint32_t> match_names(const Targets& targets, const std::vector<std::string>& names) {
  FieldMatcher matcher;
  std::vector<uint32_t> found;
  for (const Target& target : targets.all) {
    const PathStep* step = field_step(target);
    uint32_t slot = FieldMatcher::none;
    if (step != nullptr && step->kind == PathStep::Kind::Name) slot = matcher.want_exactly(step->name);
    if (target.feed == Target::Feed::Name) slot = matcher.want_column(target.field_name, target.name);
    if (!target.name.empty()) matcher.note_other_column(target.field_name);
    found.push_back(slot);
  }
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (const std::string& name : names) fields.push_back({name, {}});
  matcher.match(fields);
  for (uint32_t& slot : found) {
    if (slot != FieldMatcher::none) slot = matcher[slot].field;
  }
  return found;
}

Error unreachable(const Target& target, std::string_view why) {
  Error error(sqlstate::invalid_parameter, concat("its CSV field ", why));
  error.column = target.name;
  error.hint = R"(Name all the fields in their order with the option "csv_columns", or set "header".)";
  return error;
}

CsvHeader known_names(const Targets& targets, const std::vector<std::string>& names) {
  CsvHeader header;
  for (const std::string& name : names) header.add_name(name);
  for (const Target& target : targets.all) {
    if (target.name.empty()) continue;
    header.add_name(target.name);
    header.add_name(target.field_name);
    const PathStep* step = field_step(target);
    if (step != nullptr && step->kind == PathStep::Kind::Name) header.add_name(step->name);
  }
  return header;
}

CsvLayout positional_layout(const Targets& targets, std::vector<std::string> names, bool user_named) {
  CsvLayout layout;
  CsvHeader header = known_names(targets, names);
  const std::vector<uint32_t> matched = match_names(targets, names);
  const bool names_apply = user_named || std::any_of(matched.begin(), matched.end(),
                                                     [](auto at) { return at != FieldMatcher::none; });
  for (size_t i = 0; i < targets.all.size(); ++i) {
    const Target& target = targets.all[i];
    const PathStep* step = field_step(target);
    size_t position = matched[i];
    if (step != nullptr && step->kind == PathStep::Kind::Index) {
      position = step->index;
      // Lines that lack a field which came later are as good as they were.
      if (position < names.size() || !target.entry->type_inferred)
        layout.least_fields = std::max(layout.least_fields, position + 1);
      if (names_apply && position >= names.size()) {
        throw unreachable(target,
                          concat("$[", position, "] is beyond the ", names.size(), " that a line has"));
      }
    } else if (position == FieldMatcher::none) {
      const bool is_named_helper = i >= targets.column_count && target.feed == Target::Feed::Name;
      if (step == nullptr && !is_named_helper) continue;
      throw unreachable(
          target, concat(in_quotes(step != nullptr ? step->name : target.field_name), " has no position"));
    }
    header.add_name_at(position, target.name);
    header.add_name_at(position, target.field_name);
    if (user_named || matched[i] == position) header.add_name_at(position, names[position]);
  }
  if (names_apply) layout.names = std::move(names);
  layout.is_header = [header = std::move(header)](auto line) mutable {
    return header.names_the_columns(line);
  };
  return layout;
}

}  // namespace

std::vector<std::string> positions_of(const Targets& targets) {
  std::vector<std::string> names;
  for (size_t i = 0; i < targets.column_count; ++i) {
    const Target& column = targets.all[i];
    const bool takes_one_field = column.feed == Target::Feed::Name || field_step(column) != nullptr;
    if (takes_one_field && !column.always_identity) names.push_back(column.field_name);
  }
  return names;
}

CsvLayout csv_layout(const StreamSpec& spec, const Targets& targets) {
  if (!spec.options.csv_columns.empty()) return positional_layout(targets, spec.options.csv_columns, true);
  if (!spec.options.header) {
    return positional_layout(targets, spec.positions.empty() ? positions_of(targets) : spec.positions, false);
  }
  CsvLayout layout;
  layout.is_header = [header = known_names(targets, {})](auto line) mutable {
    return header.names_any_column(line);
  };
  return layout;
}

}  // namespace kafka_stream
