#include "infer/column_type.h"

#include <algorithm>
#include <array>

#include "infer/names.h"

namespace kafka_stream {
namespace {

using enum Datatype;

constexpr std::string_view time_words =
    "time timestamp ts date datetime dt epoch created updated modified deleted expires expiry mediantime "
    "eventtime ctime mtime";
constexpr std::string_view last_words_of_others = "id count number no seq offset size bytes duration elapsed";
constexpr std::string_view code_words =
    "zip zipcode postal postcode plz phone telephone tel mobile fax msisdn ssn iban isbn ean upc gtin imei "
    "sku "
    "barcode";
constexpr std::string_view measure_words =
    "price amount cost balance rate ratio percent percentage pct temp temperature humidity pressure lat "
    "latitude lon lng longitude speed voltage score avg average difficulty";

struct SqlType {
  std::string_view name;
  size_t bytes;  // 0 if that varies.
};

// In the order of the enumeration.
constexpr auto sql_types = std::to_array<SqlType>({
    {"text", 0},
    {"boolean", 4},
    {"integer", 8},
    {"bigint", 8},
    {"numeric", 0},
    {"real", 8},
    {"double precision", 8},
    {"text", 0},
    {"bytea", 0},
    {"uuid", 16},
    {"bit varying", 0},
    {"date", 8},
    {"timestamp without time zone", 8},
    {"timestamp with time zone", 8},
    {"time without time zone", 8},
    {"time with time zone", 16},
    {"interval", 16},
    {"jsonb", 0},
    {"jsonb", 0},
    {"jsonb", 0},
});

// The narrowest type that holds them all.
Datatype widest(const FieldProfile& field) {
  const Datatypes types = field.types;
  if (types.empty()) return Text;
  if (types.are_among({Real, Double})) return types.has(Double) ? Double : Real;
  if (types.are_among({Integer, Bigint, Numeric, Real, Double})) {
    if (field.has_quoted_word || !types.are_among({Integer, Bigint})) return Numeric;
    return types.has(Bigint) ? Bigint : Integer;
  }
  if (types.has_any({Document, Record}) || (types.has(Array) && !types.are_among({Array}))) return Document;
  if (field.has_quoted_word) return types.has(Array) ? Document : Text;
  if (types.are_among({Date, Timestamp, Instant})) {
    if (types.has(Instant)) return Instant;
    return types.has(Timestamp) ? Timestamp : Date;
  }
  for (const Datatype only : {Boolean, Bytes, Uuid, Bits, Time, ZonedTime, Interval, Array}) {
    if (types.are_among({only})) return only;
  }
  return types.has(Bytes) ? Document : Text;
}

bool names_a_time(std::string_view name) {
  return (has_word(name, time_words) || ends_with_word(name, "at on since until")) &&
         !ends_with_word(name, last_words_of_others);
}

// What a field's name says of the numbers that have not been seen yet.
Datatype widened_by_name(Datatype type, const FieldProfile& field, std::string_view name) {
  if (field.is_declared || (type != Bigint && type != Numeric)) return type;
  if (ends_with_word(name, "id count")) return type;
  const bool is_code = ends_with_word(name, code_words) ||
                       (has_word(name, code_words) && ends_with_word(name, "code number no nr"));
  if (field.position && is_code) return Text;
  return has_word(name, measure_words) ? Numeric : type;
}

}  // namespace

ColumnType choose_type(const FieldProfile& field, std::string_view column, bool is_time,
                       const StreamSpec& spec) {
  const std::string name = snake_case(column);
  Datatype type = widest(field);
  ColumnType chosen;
  const bool counts_time = (type == Bigint || type == Numeric) && !field.is_declared &&
                           field.unit != TimeUnit::None && !field.has_other_than_times && names_a_time(name);
  if (counts_time || (is_time && type != Date && type != Timestamp && type != Instant)) {
    chosen.unit = field.unit;
    // Debezium sends a time as a number only if it has no zone.
    type = spec.options.envelope != Envelope::None && chosen.unit != TimeUnit::None ? Timestamp : Instant;
  }
  type = widened_by_name(type, field, name);

  const SqlType& sql = sql_types.at(static_cast<size_t>(type));
  chosen.sql = sql.name;
  constexpr size_t longest_in_line = 24;
  chosen.row_bytes = sql.bytes != 0 ? sql.bytes : std::clamp<size_t>(field.longest + 4, 8, longest_in_line);
  if (type == Array && field.items && !field.items->types.empty()) {
    const Datatype item = widest(*field.items);
    // Only jsonb keeps 1 and "1" apart in one array.
    const bool is_mixed = item == Text && field.items->types.has_any({Boolean, Integer, Bigint, Numeric});
    if (item < Document && !is_mixed)
      chosen.sql = std::string(sql_types.at(static_cast<size_t>(item)).name) + "[]";
  }
  return chosen;
}

}  // namespace kafka_stream
