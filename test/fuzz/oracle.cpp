#include "oracle.h"

#include <algorithm>
#include <stdexcept>

#include "base/json_output.h"
#include "base/text.h"
#include "format/json_token.h"

namespace kafka_stream::fuzz {
namespace {

// Code that takes Values recurses without counting. A map entry or a wrapper may add to a format's levels.
constexpr int deepest = 2 * max_nesting_depth;

void walk(const Value& value, int depth) {
  require(depth <= deepest, "a value is nested too deeply");
  if (value.kind() == Kind::Number)
    require(json_token::is_number(value.text()), "a Number is not in JSON's grammar");
  if (value.logical() == Logical::Bits)
    require(value.text().find_first_not_of("01") == std::string_view::npos, "Bits are not 0s and 1s");
  if (value.logical() >= Logical::Instant && value.logical() <= Logical::Duration)
    require(value.kind() == Kind::Number && value.unit() != TimeUnit::None, "a time is no count of a unit");
  if (value.kind() == Kind::Array) {
    for (const Value& item : value.items()) walk(item, depth + 1);
  } else if (value.kind() == Kind::Record) {
    for (const Field& field : value.fields()) walk(field.value, depth + 1);
  }
}

void walk(const DeclaredType& type, int depth) {
  require(depth <= deepest, "a declared type is nested too deeply");
  for (const DeclaredType& part : type.parts) walk(part, depth + 1);
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

void require_equal(std::string_view left, std::string_view right, std::string_view what) {
  if (left != right) throw std::logic_error(concat(what, ":\n", left, '\n', right));
}

std::optional<Error> refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    require(
        !error.message.empty() && error.sqlstate.size() == 5 && error.sqlstate != sqlstate::internal_error,
        concat("an error is not for users: ", error.describe()));
    return error;
  }
  return std::nullopt;
}

void require_success(std::string_view what, const std::function<void()>& work) {
  if (const std::optional<Error> error = refusal_of(work))
    throw std::logic_error(concat(what, " was refused: ", error->describe()));
}

std::string checked(const Value& value) {
  walk(value, 0);
  std::string text;
  append_json(value, text);
  return text;
}

void check(const DeclaredType& type) {
  walk(type, 0);
}

std::span<const Value> decode(Decoder& decoder, std::string_view value, Arena& arena) {
  Message message;
  message.value = value;
  const std::span<const Value> records = decoder.decode(message, arena);
  const bool is_tombstone = records.size() == 1 && records.front().is_null();
  require(is_tombstone || std::all_of(records.begin(), records.end(),
                                      [](const Value& record) { return record.kind() == Kind::Record; }),
          "a decoder gave something other than records");
  return records;
}

std::string outcome(Decoder& decoder, std::string_view value) {
  Arena arena;
  std::string text = "refused";
  refusal_of([&] { text = checked(Value::array(decode(decoder, value, arena))); });
  return text;
}

}  // namespace kafka_stream::fuzz
