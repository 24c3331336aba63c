#include "format/connect_types.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/binary_decimal.h"
#include "base/debezium_infinity.h"
#include "base/error.h"
#include "base/members.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

// Debezium gives a bit string with no bound the largest length that it can.
constexpr int32_t longest_padded_bits = 65'536;

Error malformed(std::string_view type) {
  return Error(sqlstate::data_exception, concat("a value is not the ", type, " that its schema says it is"));
}

template <Logical Meaning, TimeUnit Unit>
Value count(const Value& value, int32_t /*parameter*/, Arena& /*arena*/) {
  if (value.kind() != Kind::Number) return value;
  if constexpr (Meaning == Logical::LocalTimestamp) {
    if (const std::optional<Value> endless = debezium_infinity(value.text(), Unit)) return *endless;
  }
  return value.as(Meaning, Unit);
}

// Java writes a plus before a fifth digit of the year, and counts the years before 1 as 0, -1 and so on.
Value with_server_year(std::string_view text, Arena& arena) {
  if (text.starts_with('+')) return Value::string(text.substr(1));
  if (!text.starts_with('-') && !text.starts_with("0000-")) return Value::string(text);
  const size_t year_end = text.find('-', 1);
  const std::optional<int32_t> year = parse_integer<int32_t>(text.substr(0, year_end));
  if (!year || year_end == std::string_view::npos) return Value::string(text);
  std::string digits = concat(1 - int64_t{*year});
  if (digits.size() < 4) digits.insert(0, 4 - digits.size(), '0');
  return Value::string(arena.copy(concat(digits, text.substr(year_end), " BC")));
}

Value zoned_text(const Value& value, int32_t /*parameter*/, Arena& arena) {
  return value.kind() == Kind::String ? with_server_year(value.text(), arena) : value;
}

// These end in Z though their columns have no zone.
Value zoneless_text(const Value& value, int32_t /*parameter*/, Arena& arena) {
  if (value.kind() != Kind::String) return value;
  std::string_view text = value.text();
  if (text.ends_with('Z')) text.remove_suffix(1);
  // The counts that stand for the infinities, spelt as if they were days, microseconds or milliseconds.
  for (const std::string_view start :
       {"-5877611-06-21", "+5877611-06-21", "+294247-01-10T04:00", "+292278994-08-1"}) {
    if (text.starts_with(start)) return infinite_time(true);
  }
  for (const std::string_view start : {"-5877611-06-22", "-290308-12-21T19:59", "-292275055-05-1"}) {
    if (text.starts_with(start)) return infinite_time(false);
  }
  return with_server_year(text, arena);
}

// It is a number already under decimal.format=NUMERIC, or where Avro's own logical type has been applied.
Value decimal(const Value& value, int32_t scale, Arena& arena) {
  if (value.kind() != Kind::Bytes) return value;
  return Value::number(spell_binary_decimal(value.text(), scale, arena));
}

Value variable_decimal(const Value& value, int32_t /*parameter*/, Arena& arena) {
  const Value scale = member(value, "scale");
  const Value unscaled = member(value, "value");
  const auto digits = scale.kind() == Kind::Number ? parse_integer<int32_t>(scale.text()) : std::nullopt;
  if (!digits || unscaled.kind() != Kind::Bytes) throw malformed("VariableScaleDecimal");
  return decimal(unscaled, *digits, arena);
}

// A little-endian integer, which has lost its leading zeros.
Value bits(const Value& value, int32_t length, Arena& arena) {
  if (value.kind() != Kind::Bytes) return value;
  const std::string_view bytes = value.text();
  const auto is_set = [&](size_t bit) {
    return bit / 8 < bytes.size() && (bytes[bit / 8] >> bit % 8 & 1) != 0;
  };
  size_t size = bytes.size() * 8;
  while (size > 0 && !is_set(size - 1)) --size;
  if (length > 0 && length <= longest_padded_bits) size = std::max<size_t>(size, length);
  if (size == 0 && !bytes.empty()) size = 1;
  char* digits = arena.allocate(size);
  for (size_t bit = 0; bit < size; ++bit) digits[size - 1 - bit] = is_set(bit) ? '1' : '0';
  return Value::string({digits, size}).as(Logical::Bits);
}

Value json_text(const Value& value, int32_t /*parameter*/, Arena& /*arena*/) {
  return value.kind() == Kind::String ? Value::untyped(value.text()) : value;
}

// As pgvector spells it. Avro has no map with numbers for keys, so there it is an array of entries.
Value sparse_vector(const Value& value, int32_t /*parameter*/, Arena& arena) {
  const auto digits = [](const Value& number) {
    if (number.kind() != Kind::Number) throw malformed("sparse vector");
    return number.text();
  };
  std::vector<std::string> entries;
  const Value vector = member(value, "vector");
  if (vector.kind() == Kind::Record) {
    for (const Field& entry : vector.fields())
      entries.push_back(concat(entry.name, ':', digits(entry.value)));
  } else if (vector.kind() == Kind::Array) {
    for (const Value& entry : vector.items())
      entries.push_back(concat(digits(member(entry, "key")), ':', digits(member(entry, "value"))));
  }
  return Value::string(
      arena.copy(concat('{', join(entries, ","), "}/", digits(member(value, "dimensions")))));
}

struct Definition {
  std::string_view name;
  Datatype datatype;
  Value (*apply)(const Value& value, int32_t parameter, Arena& arena);
  std::string_view parameter{};
};

Value unchanged(const Value& value, int32_t /*parameter*/, Arena& /*arena*/) {
  return value;
}

using enum Datatype;

// The types that are not here are right as their base types read them: Enum, EnumSet, Xml, Ltree, Year,
// dense vectors, and geometries, whose records the columns' types make sense of.
constexpr auto definitions = std::to_array<Definition>({
    {"", Unknown, nullptr},
    {"org.apache.kafka.connect.data.Decimal", Numeric, decimal, "scale"},
    {"org.apache.kafka.connect.data.Date", Date, count<Logical::LocalTimestamp, TimeUnit::Days>},
    {"org.apache.kafka.connect.data.Time", Time, count<Logical::TimeOfDay, TimeUnit::Millis>},
    {"org.apache.kafka.connect.data.Timestamp", Timestamp, count<Logical::LocalTimestamp, TimeUnit::Millis>},
    {"io.debezium.time.Date", Date, count<Logical::LocalTimestamp, TimeUnit::Days>},
    {"io.debezium.time.Time", Time, count<Logical::TimeOfDay, TimeUnit::Millis>},
    {"io.debezium.time.MicroTime", Time, count<Logical::TimeOfDay, TimeUnit::Micros>},
    {"io.debezium.time.NanoTime", Time, count<Logical::TimeOfDay, TimeUnit::Nanos>},
    {"io.debezium.time.Timestamp", Timestamp, count<Logical::LocalTimestamp, TimeUnit::Millis>},
    {"io.debezium.time.MicroTimestamp", Timestamp, count<Logical::LocalTimestamp, TimeUnit::Micros>},
    {"io.debezium.time.NanoTimestamp", Timestamp, count<Logical::LocalTimestamp, TimeUnit::Nanos>},
    {"io.debezium.time.MicroDuration", Interval, count<Logical::Duration, TimeUnit::Micros>},
    {"io.debezium.time.NanoDuration", Interval, count<Logical::Duration, TimeUnit::Nanos>},
    {"io.debezium.time.ZonedTimestamp", Instant, zoned_text},
    {"io.debezium.time.IsoDate", Date, zoneless_text},
    {"io.debezium.time.IsoTime", Time, zoneless_text},
    {"io.debezium.time.IsoTimestamp", Timestamp, zoneless_text},
    {"io.debezium.data.VariableScaleDecimal", Numeric, variable_decimal},
    {"io.debezium.data.Bits", Bits, bits, "length"},
    {"io.debezium.data.Json", Document, json_text},
    {"io.debezium.data.SparseDoubleVector", Text, sparse_vector},
    {"io.debezium.data.SparseVector", Text, sparse_vector},
    {"io.debezium.data.Uuid", Uuid, unchanged},
    {"io.debezium.time.Interval", Interval, unchanged},
    {"io.debezium.time.ZonedTime", ZonedTime, unchanged},
});

}  // namespace

ConnectType find_connect_type(std::string_view name, const Value& parameters) {
  const auto* found = std::find_if(definitions.begin(), definitions.end(),
                                   [&](const Definition& definition) { return definition.name == name; });
  if (found == definitions.end()) return {};
  ConnectType type{static_cast<uint8_t>(found - definitions.begin())};
  if (found->parameter.empty()) return type;
  const Value given = member(parameters, found->parameter);
  const bool is_spelled = given.kind() == Kind::String || given.kind() == Kind::Number;
  const std::optional<int32_t> number = is_spelled ? parse_integer<int32_t>(given.text()) : std::nullopt;
  // Bytes with no scale stay bytes, and their column then asks for one.
  if (!number && found->apply == decimal) return {};
  type.parameter = number.value_or(0);
  return type;
}

Datatype datatype_of(ConnectType type) {
  return definitions.at(type.index).datatype;
}

Value apply_connect_type(ConnectType type, const Value& value, Arena& arena) {
  return type ? definitions.at(type.index).apply(value, type.parameter, arena) : value;
}

}  // namespace kafka_stream
