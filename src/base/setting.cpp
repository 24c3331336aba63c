#include "base/setting.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/json_output.h"

namespace kafka_stream {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

std::optional<int64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units, int64_t least,
                                      int64_t most) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string name = lower_ascii(trim(text.substr(end - text.data())));
  for (const Unit& unit : units) {
    if (name != unit.name && !(unit.name.size() > 2 && name == concat(unit.name, 's'))) continue;
    const double total = std::round(number * unit.factor);
    if (total >= static_cast<double>(least) && total <= static_cast<double>(most)) {
      return static_cast<int64_t>(total);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Setting::text() const {
  if (value_.kind() == Kind::Boolean) return value_.truth() ? "true" : "false";
  if (value_.kind() != Kind::String && value_.kind() != Kind::Number) throw invalid("a single value");
  return std::string(value_.text());
}

std::string Setting::json() const {
  if (value_.kind() == Kind::String) return text();
  std::string json;
  append_json(value_, json);
  return json;
}

char Setting::character() const {
  const std::string given = text();
  if (given == "\\t" || lower_ascii(given) == "tab") return '\t';
  if (given.size() != 1 || given[0] == '\n' || given[0] == '\r') {
    throw invalid("one ASCII character that is not a line ending");
  }
  return given[0];
}

bool Setting::boolean() const {
  const std::string given = lower_ascii(text());
  if (given == "true" || given == "on") return true;
  if (given == "false" || given == "off") return false;
  throw invalid("true or false");
}

int64_t Setting::integer(int64_t least, int64_t most) const {
  const auto number = parse_integer<int64_t>(trim(text()));
  if (number && *number >= least && *number <= most) return *number;
  throw invalid(concat("a whole number from ", least, " to ", most));
}

int64_t Setting::bytes(int64_t least, int64_t most) const {
  const auto size = parse_quantity(
      text(), {{"", 1}, {"b", 1}, {"kb", 1 << 10}, {"mb", 1 << 20}, {"gb", 1 << 30}}, least, most);
  if (!size) throw invalid(concat("a size such as \"8MB\", from ", least, " to ", most, " bytes"));
  return *size;
}

std::chrono::milliseconds Setting::duration(std::chrono::milliseconds least,
                                            std::chrono::milliseconds most) const {
  // clang-format off
  const auto length = parse_quantity(text(), {
      {"", 1}, {"ms", 1}, {"millisecond", 1}, {"s", 1e3}, {"sec", 1e3}, {"second", 1e3},
      {"min", 60e3}, {"minute", 60e3}, {"h", 3600e3}, {"hour", 3600e3}}, least.count(), most.count());
  // clang-format on
  if (!length) {
    throw invalid(
        concat(R"(a time such as "20ms" or "2s", from )", least.count(), " to ", most.count(), " ms"));
  }
  return std::chrono::milliseconds(*length);
}

size_t Setting::choice(std::span<const std::string_view> names) const {
  const auto found = std::find(names.begin(), names.end(), lower_ascii(trim(text())));
  if (found == names.end()) throw invalid(concat("one of: ", join(names, ", ")));
  return found - names.begin();
}

std::vector<std::string> Setting::texts() const {
  if (value_.kind() == Kind::String) return {text()};
  if (value_.kind() != Kind::Array) throw invalid("an array of strings");
  std::vector<std::string> texts;
  for (const Value& item : value_.items()) {
    if (item.kind() != Kind::String) throw invalid("an array of strings");
    texts.emplace_back(item.text());
  }
  return texts;
}

std::span<const Field> Setting::fields() const {
  if (value_.kind() != Kind::Record) throw invalid("a JSON object");
  return value_.fields();
}

Error Setting::invalid(std::string_view expected) const {
  const bool has_text = value_.kind() == Kind::String || value_.kind() == Kind::Number;
  return Error(sqlstate::invalid_parameter,
               concat("invalid value for ", label_, has_text ? concat(": ", in_quotes(value_.text())) : ""))
      .with_hint(concat("Give ", expected, "."));
}

Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string_view>& known) {
  return Error(sqlstate::invalid_parameter, concat("unknown ", what, " ", in_quotes(name)))
      .with_hint(concat("Did you mean ", in_quotes(nearest(name, known)), "?"));
}

}  // namespace kafka_stream
