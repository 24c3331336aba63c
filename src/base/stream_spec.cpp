#include "base/stream_spec.h"

#include <array>

#include "base/setting.h"

namespace kafka_stream {
namespace {

// Each in the order of its enumeration.
constexpr std::array<std::string_view, 5> format_names{"json", "csv", "avro", "protobuf", "raw"};
constexpr std::array<std::string_view, 4> mode_names{"insert", "upsert", "deduplicate", "ignore"};
constexpr std::array<std::string_view, 5> unit_names{"days", "s", "ms", "us", "ns"};

constexpr int largest_scale = 1000;

void read_entry_key(MappingEntry& entry, const Field& key) {
  // The validator of a foreign table's options is not told the column.
  const std::string owner = entry.column.empty() ? "" : concat(" of column ", in_quotes(entry.column));
  const Setting setting(concat(in_quotes(key.name), owner), key.value);
  if (key.name == "source") {
    entry.source = setting.text();
  } else if (key.name == "unit") {
    entry.unit = parse_unit(setting.text());
  } else if (key.name == "scale") {
    entry.scale = static_cast<int>(setting.integer(-largest_scale, largest_scale));
  } else if (key.name == "type") {
    entry.type = setting.text();
  } else if (key.name == "expr") {
    entry.expr = setting.text();
  } else {
    throw unknown_name("mapping key", key.name, {"source", "unit", "scale", "type", "expr"});
  }
}

void check_expr_stands_alone(const MappingEntry& entry) {
  if (!entry.expr || (!entry.source && !entry.scale && entry.unit == TimeUnit::None)) return;
  throw Error(sqlstate::invalid_parameter,
              concat("the mapping of column ", in_quotes(entry.column),
                     R"( must be either "expr" or "source", "unit" and "scale", not both)"));
}

}  // namespace

void MappingEntry::merge(const MappingEntry& given) {
  if (given.unmapped) clear();
  unmapped = given.unmapped;
  const bool has_new_source = given.source && given.source != source;
  if (given.expr || given.unit != TimeUnit::None || (has_new_source && unit_inferred)) {
    unit = given.unit;
    unit_inferred = false;
  }
  if (given.expr || given.source) {
    source = given.source;
    expr = given.expr;
  }
  if (given.expr || given.scale) scale = given.scale;
  if (given.type) type = given.type;
  if (given.type || given.expr) type_inferred = false;
  if (given.expr || given.type) search_path = given.search_path;
  check_expr_stands_alone(*this);
}

void MappingEntry::clear() {
  MappingEntry cleared;
  cleared.column = column;
  cleared.field_name = field_name;
  *this = cleared;
}

Format parse_format(std::string_view name) {
  return static_cast<Format>(Setting("format", Value::string(name)).choice(format_names));
}

Mode parse_mode(std::string_view name) {
  return static_cast<Mode>(Setting("mode", Value::string(name)).choice(mode_names));
}

TimeUnit parse_unit(std::string_view name) {
  return static_cast<TimeUnit>(1 + Setting("unit", Value::string(name)).choice(unit_names));
}

std::string_view name_of(Format format) {
  return format_names.at(static_cast<size_t>(format));
}

std::string_view name_of(Mode mode) {
  return mode_names.at(static_cast<size_t>(mode));
}

std::string_view name_of(TimeUnit unit) {
  return unit_names.at(static_cast<size_t>(unit) - 1);
}

MappingEntry parse_mapping_entry(std::string_view column, const Value& entry) {
  MappingEntry parsed;
  parsed.column = parsed.field_name = column;
  const Setting setting(concat("the mapping of column ", in_quotes(column)), entry);
  if (entry.is_null()) {
    parsed.unmapped = true;
  } else if (entry.kind() == Kind::String) {
    parsed.source = setting.text();
  } else if (entry.kind() == Kind::Record) {
    for (const Field& key : entry.fields()) {
      if (!key.value.is_null()) read_entry_key(parsed, key);
    }
  } else {
    throw setting.invalid("a source such as \"$.name\", an object, or null");
  }
  check_expr_stands_alone(parsed);
  return parsed;
}

std::vector<MappingEntry> parse_mapping(const Value& mapping) {
  std::vector<MappingEntry> entries;
  if (mapping.is_null()) return entries;
  const Setting given("mapping", mapping);
  for (const Field& entry : given.fields()) {
    entries.push_back(parse_mapping_entry(entry.name, entry.value));
  }
  return entries;
}

}  // namespace kafka_stream
