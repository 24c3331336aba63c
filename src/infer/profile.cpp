#include "infer/profile.h"

#include <algorithm>
#include <set>

#include "base/json_output.h"
#include "base/text.h"
#include "infer/spelling.h"

namespace kafka_stream {
namespace {

constexpr int most_levels = 10;
constexpr size_t most_top_fields = 5000;
constexpr size_t most_nested_fields = 100;
constexpr size_t longest_example = 100;

std::string example_of(const Value& value) {
  std::string text;
  if (value.kind() == Kind::String) {
    text = clip(value.text(), longest_example + 4);
  } else {
    append_json(value, text);
    if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
  }
  return text.size() > longest_example ? concat(clip(text, longest_example), "...") : text;
}

// A number, a date, an address or an id.
bool is_data(std::string_view name) {
  const auto digits = std::count_if(name.begin(), name.end(), [](char c) { return c >= '0' && c <= '9'; });
  return digits > 0 &&
         (name.find_first_not_of("0123456789.:-/ TZ") == std::string_view::npos ||
          (name.size() >= 16 && name.find_first_not_of("0123456789abcdefABCDEF-") == name.npos));
}

}  // namespace

const FieldProfile* FieldProfile::find(std::string_view field_name) const {
  const auto found = by_name_.find(field_name);
  return found == by_name_.end() ? nullptr : found->second;
}

FieldProfile* FieldProfile::field(std::string_view field_name, int depth) {
  if (const auto found = by_name_.find(field_name); found != by_name_.end()) return found->second;
  if (fields.size() >= (depth == 0 ? most_top_fields : most_nested_fields)) {
    has_more_fields = true;
    return nullptr;
  }
  FieldProfile* added = fields.emplace_back(std::make_unique<FieldProfile>()).get();
  added->name = field_name;
  by_name_.emplace(field_name, added);
  return added;
}

FieldProfile& FieldProfile::item() {
  if (!items) items = std::make_unique<FieldProfile>();
  return *items;
}

void FieldProfile::declare(const DeclaredType& type, int depth) {
  types.add(type.type);
  is_declared |= type.type != Datatype::Unknown;
  for (const DeclaredType& part : type.parts) {
    FieldProfile* place = type.type == Datatype::Array ? &item() : field(part.name, depth);
    if (place != nullptr) place->declare(part, depth + 1);
  }
}

void FieldProfile::observe(const Value& value, bool has_schema, const Options& options, int depth) {
  ++occurrences;
  if (value.is_null()) return;
  if (!has_schema || !is_declared) {
    const Datatype type = datatype_of(value, options);
    has_quoted_word |= type == Datatype::Double;
    if (type != Datatype::Double) types.add(type);
  }
  const bool is_blank = !example || example->empty() || example == "[]" || example == "{}";
  if (is_blank && depth > 0) example = example_of(value);
  if (value.kind() != Kind::Array && value.kind() != Kind::Record) return observe_scalar(value, options);
  longest = longest_example;
  if (depth == most_levels) return;
  if (value.kind() == Kind::Array) {
    for (const Value& each : value.items()) item().observe(each, has_schema, options, depth + 1);
    return;
  }
  ++records;
  widest_record = std::max(widest_record, value.fields().size());
  for (const Field& each : value.fields()) {
    if (FieldProfile* place = field(each.name, depth))
      place->observe(each.value, has_schema, options, depth + 1);
  }
}

void FieldProfile::observe_scalar(const Value& value, const Options& options) {
  if (value.kind() == Kind::Boolean) return;
  longest = std::max(longest, value.text().size());
  if (value.text() == "0") return;
  const TimeUnit evident = unit_as_time(value, options);
  if (unit == TimeUnit::None) unit = evident;
  has_other_than_times |= evident == TimeUnit::None || evident != unit;
}

void FieldProfile::observe_line(const Value& record, const Options& options) {
  types.add(Datatype::Record);
  std::set<const FieldProfile*> seen;
  for (size_t i = 0; i < record.fields().size(); ++i) {
    const Field& each = record.fields()[i];
    FieldProfile* place = field(each.name, 0);
    if (place != nullptr && !seen.insert(place).second) {
      place->has_namesake = true;
      place = field(concat(each.name, '\0', i), 0);
      if (place == nullptr) continue;
      place->name = each.name;
      place->has_namesake = true;
    }
    if (place == nullptr) continue;
    if (!place->position) place->position = i;
    place->observe(each.value, false, options, 1);
  }
}

bool FieldProfile::is_map() const {
  if (is_declared || fields.empty() || fields.front()->position) return false;
  const auto count = [&](auto test) -> size_t { return std::count_if(fields.begin(), fields.end(), test); };
  if (2 * count([](const auto& each) { return is_data(each->name); }) > fields.size()) return true;
  // Kinds of event that share a topic have many names too, but those recur.
  const size_t rare = count([&](const auto& each) { return each->occurrences <= 1 + records / 100; });
  constexpr size_t least_names = 8;
  return fields.size() >= least_names && fields.size() > 3 * widest_record && 4 * rare > 3 * fields.size();
}

}  // namespace kafka_stream
