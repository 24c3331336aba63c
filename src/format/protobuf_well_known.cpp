#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <optional>

#include "base/binary_decimal.h"
#include "base/number_value.h"
#include "base/text.h"
#include "format/protobuf_values.h"

namespace kafka_stream::protobuf {
namespace {

constexpr int64_t nanos_per_second = 1'000'000'000;

struct WellKnown {
  std::string_view name;
  Meaning meaning;
  std::initializer_list<Type> fields;  // Numbered from 1.
  bool is_repeated = false;
};

const WellKnown well_known_types[] = {
    {"google.protobuf.DoubleValue", Meaning::Wrapper, {Type::Double}},
    {"google.protobuf.FloatValue", Meaning::Wrapper, {Type::Float}},
    {"google.protobuf.Int64Value", Meaning::Wrapper, {Type::Int64}},
    {"google.protobuf.UInt64Value", Meaning::Wrapper, {Type::Uint64}},
    {"google.protobuf.Int32Value", Meaning::Wrapper, {Type::Int32}},
    {"google.protobuf.UInt32Value", Meaning::Wrapper, {Type::Uint32}},
    {"google.protobuf.BoolValue", Meaning::Wrapper, {Type::Bool}},
    {"google.protobuf.StringValue", Meaning::Wrapper, {Type::String}},
    {"google.protobuf.BytesValue", Meaning::Wrapper, {Type::Bytes}},
    {"google.protobuf.FieldMask", Meaning::Wrapper, {Type::String}, true},
    {"google.protobuf.Struct", Meaning::Struct, {Type::Message}, true},
    {"google.protobuf.ListValue", Meaning::List, {Type::Message}, true},
    {"google.protobuf.Value",
     Meaning::Dynamic,
     {Type::Enum, Type::Double, Type::String, Type::Bool, Type::Message, Type::Message}},
    {"google.protobuf.Any", Meaning::Any, {Type::String, Type::Bytes}},
    {"google.protobuf.Timestamp", Meaning::Timestamp, {Type::Int64, Type::Int32}},
    {"google.protobuf.Duration", Meaning::Duration, {Type::Int64, Type::Int32}},
    {"google.type.Date", Meaning::Date, {Type::Int32, Type::Int32, Type::Int32}},
    {"google.type.TimeOfDay", Meaning::TimeOfDay, {Type::Int32, Type::Int32, Type::Int32, Type::Int32}},
    {"google.type.Decimal", Meaning::TextDecimal, {Type::String}},
    {"confluent.type.Decimal", Meaning::BinaryDecimal, {Type::Bytes, Type::Uint32, Type::Int32}},
};

// A reference may declare anything under a well-known name.
bool has_fields_of(const MessageType& type, const WellKnown& known) {
  const bool is_dynamic = known.meaning == Meaning::Dynamic;
  uint32_t number = 0;
  const auto matches = [&](const FieldType& field, Type expected) {
    const bool may_be_null = !field.is_repeated && field.unset.is_null();
    return field.number == ++number && field.type == expected && field.is_repeated == known.is_repeated &&
           may_be_null == is_dynamic;
  };
  if (!std::equal(type.fields.begin(), type.fields.end(), known.fields.begin(), known.fields.end(), matches))
    return false;
  // The reader relies on this to bound its depth.
  return !is_dynamic || (type.fields[4].message->name == "google.protobuf.Struct" &&
                         type.fields[5].message->name == "google.protobuf.ListValue");
}

int64_t integer_of(const Field& field) {
  return parse_integer<int64_t>(field.value.text()).value_or(0);
}

std::optional<Value> count_nanos(int64_t seconds, int64_t nanos, Logical logical, Arena& arena) {
  if (std::abs(nanos) >= nanos_per_second) return std::nullopt;
  if (seconds != 0 && nanos != 0 && (seconds < 0) != (nanos < 0)) {
    const int64_t sign = seconds < 0 ? -1 : 1;
    seconds -= sign;
    nanos += sign * nanos_per_second;
  }
  // Spelled in two parts, since 64 bits of nanoseconds end in the year 2262.
  constexpr size_t longest = 32;
  char* start = arena.allocate(longest);
  char* end = std::to_chars(start, start + longest, seconds != 0 ? seconds : nanos).ptr;
  if (seconds != 0) {
    int64_t rest = std::abs(nanos);
    for (int place = 8; place >= 0; --place, rest /= 10) end[place] = static_cast<char>('0' + rest % 10);
    end += 9;
  }
  return Value::number({start, end}).as(logical, TimeUnit::Nanos);
}

std::optional<Value> date_of(int64_t year, int64_t month, int64_t day, Arena& arena) {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return std::nullopt;
  return integer_value(std::chrono::sys_days(date).time_since_epoch().count(), arena)
      .as(Logical::LocalTimestamp, TimeUnit::Days);
}

std::optional<Value> time_of(std::span<const Field> fields, Arena& arena) {
  const int64_t hours = integer_of(fields[0]);
  const int64_t minutes = integer_of(fields[1]);
  const int64_t seconds = integer_of(fields[2]);
  const int64_t nanos = integer_of(fields[3]);
  if (std::min({hours, minutes, seconds, nanos}) < 0 || hours > 24 || minutes > 59 || seconds > 60)
    return std::nullopt;
  return count_nanos((hours * 60 + minutes) * 60 + seconds, nanos, Logical::TimeOfDay, arena);
}

std::optional<Value> interpret(Meaning meaning, std::span<const Field> fields, Arena& arena) {
  switch (meaning) {
    case Meaning::Wrapper:
    case Meaning::Struct:
    case Meaning::List: return fields[0].value;
    case Meaning::Dynamic:
      for (const Field& field : fields) {
        if (!field.value.is_null()) return field.value;
      }
      return Value();
    case Meaning::Timestamp:
    case Meaning::Duration:
      return count_nanos(integer_of(fields[0]), integer_of(fields[1]),
                         meaning == Meaning::Timestamp ? Logical::Instant : Logical::Duration, arena);
    case Meaning::Date:
      return date_of(integer_of(fields[0]), integer_of(fields[1]), integer_of(fields[2]), arena);
    case Meaning::TimeOfDay: return time_of(fields, arena);
    case Meaning::TextDecimal: return fields[0].value.text().empty() ? Value::string("0") : fields[0].value;
    case Meaning::BinaryDecimal: {
      constexpr std::string_view zero("\0", 1);
      const std::string_view unscaled = fields[0].value.text();
      return Value::number(spell_binary_decimal(unscaled.empty() ? zero : unscaled,
                                                static_cast<int32_t>(integer_of(fields[2])), arena));
    }
    default: return std::nullopt;
  }
}

}  // namespace

Meaning find_meaning(const MessageType& type) {
  for (const WellKnown& known : well_known_types) {
    if (known.name == type.name && has_fields_of(type, known)) return known.meaning;
  }
  return Meaning::None;
}

Value apply_meaning(Meaning meaning, std::span<const Field> fields, Arena& arena) {
  return interpret(meaning, fields, arena).value_or(Value::record(fields));
}

}  // namespace kafka_stream::protobuf
