#include "convert/number_reader.h"

#include <algorithm>

#include "base/binary_decimal.h"
#include "convert/binary.h"

extern "C" {
#include "catalog/pg_type_d.h"
}

namespace kafka_stream::convert {
namespace {

// How many times `mark` sets off three digits in a whole number such as -1,234,567; 0 if it is not one.
size_t count_thousands_marks(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() % 4 == 0 || text.front() == '0') return 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text.size() - i) % 4 == 0 ? text[i] != mark : !is_digit(text[i])) return 0;
  }
  return text.size() / 4;
}

bool parse_respelled(std::string_view text, char separator, Arena& arena, Decimal& number) {
  const char other = separator == '.' ? ',' : '.';
  const size_t point = text.find(separator);
  if (text.find(other) != std::string_view::npos) {
    const size_t marks = count_thousands_marks(text.substr(0, point), other);
    // A point that cannot be marking thousands is a decimal point anywhere. A comma may be making a list.
    if (marks == 0) return other == '.' && parse_decimal(text, number);
    if (point == std::string_view::npos ? marks == 1 : text.rfind(other) > point) return false;
  }
  char* plain = arena.allocate(text.size());
  char* end = std::remove_copy(text.begin(), text.end(), plain, other);
  std::replace(plain, end, separator, '.');
  return parse_decimal({plain, static_cast<size_t>(end - plain)}, number);
}

Decimal read_binary(const Value& value, const Value& unscaled, int scale, const Target& target,
                    Arena& arena) {
  const std::optional<std::string_view> bytes =
      unscaled.kind() == Kind::Bytes ? unscaled.text() : decode_base64(unscaled.text(), arena);
  Decimal number;
  // Of the words for NaN and the infinities, only one in common use is base64 too.
  if (unscaled.kind() == Kind::String && (!bytes || unscaled.text() == "Infinity") &&
      parse_non_finite(unscaled.text(), number)) {
    return number;
  }
  if (!bytes || bytes->empty()) {
    throw target.refuse(sqlstate::invalid_text, value, "it is not a base64 decimal")
        .with_hint(R"(A column with "scale" reads all text as base64. Remove "scale" to read digits.)");
  }
  if (bytes->size() > longest_binary_decimal) {
    throw target.refuse(sqlstate::out_of_range, value,
                        concat("a binary decimal may have at most ", longest_binary_decimal, " bytes"));
  }
  parse_decimal(spell_binary_decimal(*bytes, scale, arena), number);
  return number;
}

// ClickHouse writes its integers of 128 and 256 bits as Avro fixeds, the low byte first.
bool is_wide_integer(const Value& value) {
  return (value.storage() == Storage::Fixed || value.storage() == Storage::UnsignedFixed) &&
         (value.text().size() == 16 || value.text().size() == 32);
}

Decimal read_wide_integer(const Value& value, Arena& arena) {
  std::string big_endian(value.storage() == Storage::UnsignedFixed ? 1 : 0, '\0');
  big_endian.append(value.text().rbegin(), value.text().rend());
  Decimal number;
  parse_decimal(spell_binary_decimal(big_endian, 0, arena), number);
  return number;
}

// {"scale": 2, "value": "ELM="}, as Debezium writes a numeric that has no declared scale.
Decimal read_scaled_record(const Value& record, const Target& target, Arena& arena) {
  std::optional<int> scale;
  const Value* unscaled = nullptr;
  for (const auto& [name, value] : record.fields()) {
    if (name == "scale" && value.kind() == Kind::Number) scale = parse_integer<int>(value.text());
    if (name == "value" && (value.kind() == Kind::String || value.kind() == Kind::Bytes)) unscaled = &value;
  }
  if (record.fields().size() != 2 || !scale || unscaled == nullptr) throw target.wrong_kind(record);
  // Other producers put digits in an object of this shape, and some digits are valid base64.
  Decimal digits;
  if (unscaled->kind() == Kind::String && !target.rules.scale && parse_decimal(unscaled->text(), digits)) {
    throw target.refuse(sqlstate::invalid_text, record, "its value could be digits or base64")
        .with_hint(R"(If it is base64, set "scale" to any number in the column's mapping.)");
  }
  return read_binary(record, *unscaled, *scale, target, arena);
}

Error not_a_number(const Value& value, const Target& target, Arena& arena) {
  const std::string_view text = trim(value.text());
  const bool expects_comma = target.options.decimal_separator == ',';
  Decimal other_reading;
  if (parse_respelled(text, expects_comma ? '.' : ',', arena, other_reading)) {
    if (expects_comma) {
      return target.refuse(sqlstate::invalid_text, value, "its point could mark decimals or thousands")
          .with_hint(R"(The option "decimal_separator" is ",". If the point marks decimals, set it to ".".)");
    }
    return needs_decimal_comma(value, target);
  }
  Error error =
      target.refuse(sqlstate::invalid_text, value, text.empty() ? "it is empty" : "it is not a number");
  const bool untyped = value.logical() == Logical::Untyped;
  if (!text.empty() && (!untyped || text.ends_with('=')) && decode_base64(text, arena)) {
    error.hint = R"(If it is a base64 decimal, set "scale" in the column's mapping.)";
  } else if (untyped) {
    error.hint = R"(If it stands for NULL, set the option "null".)";
  }
  return error;
}

// A composite's `scale` is meant for its decimals, and not for a quoted count beside them.
bool has_scale(const Target& target) {
  return target.rules.scale && (!target.in_composite || target.type == NUMERICOID);
}

// Returns false if the value is not meant to be read as digits.
bool read_spelled(const Value& value, const Target& target, Arena& arena, Decimal& number) {
  if (value.kind() == Kind::Number) {
    if (parse_decimal(value.text(), number) || parse_non_finite(value.text(), number)) return true;
    throw not_a_number(value, target, arena);
  }
  // Text such as 1234 is base64 as well, so one column cannot take both spellings.
  if (value.kind() != Kind::String || value.logical() == Logical::Bits || has_scale(target)) return false;
  check_keeps_padding(value, target);
  if (parse_number_text(value.text(), target.options, arena, number)) return true;
  if (parse_non_finite(trim(value.text()), number)) return true;
  throw not_a_number(value, target, arena);
}

Decimal read_encoded(const Value& value, const Target& target, Arena& arena) {
  switch (value.kind()) {
    case Kind::String:
      if (value.logical() != Logical::Bits) break;
      return read_binary(value, Value::bytes(pack_bits(value.text(), 1, arena)), 0, target, arena);
    case Kind::Bytes:
      if (has_scale(target)) break;
      if (target.type == NUMERICOID && is_wide_integer(value)) return read_wide_integer(value, arena);
      throw target.wrong_kind(value).with_hint(R"(If it is a decimal, set "scale" in the column's mapping.)");
    case Kind::Record: return read_scaled_record(value, target, arena);
    default: throw target.wrong_kind(value);
  }
  return read_binary(value, value, target.rules.scale.value_or(0), target, arena);
}

}  // namespace

bool has_padding(std::string_view text) {
  if (text.starts_with('+')) return text.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
}

void check_keeps_padding(const Value& value, const Target& target) {
  if (!target.rules.type_inferred || value.kind() != Kind::String || !has_padding(trim(value.text()))) return;
  throw target.refuse(sqlstate::invalid_text, value, "its leading zero or plus would be lost")
      .with_hint(keep_or_accept("text"));
}

Error needs_decimal_comma(const Value& value, const Target& target) {
  return target.refuse(sqlstate::invalid_text, value, "its comma could mark decimals")
      .with_hint(R"(If it does, set the option "decimal_separator" to ",".)");
}

bool parse_number_text(std::string_view text, const Options& options, Arena& arena, Decimal& number) {
  if (parse_decimal(text, number) && (options.decimal_separator == '.' || number.fraction.empty()))
    return true;
  text = trim(text);
  return text.find_first_not_of("0123456789.,+-eE") == std::string_view::npos &&
         parse_respelled(text, options.decimal_separator, arena, number);
}

Decimal read_number(const Value& value, const Target& target, Arena& arena) {
  Decimal number;
  // With one variable returned, it is made in the caller's place and never copied.
  if (!read_spelled(value, target, arena, number)) number = read_encoded(value, target, arena);
  return number;
}

}  // namespace kafka_stream::convert
