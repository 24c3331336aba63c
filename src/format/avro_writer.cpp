#include "format/avro_writer.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

Error cannot_hold(std::string_view type, const Value& value, std::string hint = {}) {
  const bool has_text = value.kind() == Kind::Number || value.kind() == Kind::String;
  return Error(sqlstate::data_exception,
               concat("an Avro ", type, " cannot hold ", has_text ? in_quotes(value.text()) : "this value"))
      .with_hint(std::move(hint));
}

void append_long(int64_t number, std::string& out) {
  uint64_t zigzag = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out += static_cast<char>(zigzag | 0x80);
  out += static_cast<char>(zigzag);
}

void append_size(size_t size, std::string& out) {
  append_long(static_cast<int64_t>(size), out);
}

void append_bytes(std::string_view bytes, std::string& out) {
  append_size(bytes.size(), out);
  out += bytes;
}

void append_integer(const AvroNode& type, const Value& value, std::string& out) {
  const std::optional<int64_t> number = parse_integer<int64_t>(value.text());
  if (number && (type.type == AvroType::Long || *number == static_cast<int32_t>(*number)))
    return append_long(*number, out);
  const bool has_fraction = value.text().find('.') != std::string_view::npos;
  throw cannot_hold(type.logical == AvroLogical::Time ? "date or time" : "integer", value,
                    has_fraction ? R"(Give the column a precision to match its "unit", as in timestamptz(3).)"
                                 : "A column of type text holds any value.");
}

template <typename Float>
void append_float(const Value& value, std::string& out) {
  static_assert(std::endian::native == std::endian::little);
  const std::string_view text = value.text();
  Float number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    throw cannot_hold("floating-point number", value);
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// The unscaled integer is built in place at the end of `out`, the low byte first, and then turned round.
void append_decimal(const AvroNode& type, const Value& value, std::string& out) {
  std::string_view digits = value.text();
  const bool is_negative = digits.starts_with('-');
  digits.remove_prefix(is_negative ? 1 : 0);
  const size_t point = digits.find('.');
  const int decimals = point == std::string_view::npos ? 0 : static_cast<int>(digits.size() - point - 1);
  if (value.kind() != Kind::Number || decimals > type.scale || digits.find('e') != std::string_view::npos) {
    throw cannot_hold("decimal", value,
                      "A numeric column with no precision is a string, which holds any value.");
  }
  const size_t start = out.size();
  const auto multiply_and_add = [&](unsigned factor, unsigned carry) {
    for (size_t i = start; i < out.size(); ++i, carry >>= 8) {
      carry += static_cast<uint8_t>(out[i]) * factor;
      out[i] = static_cast<char>(carry);
    }
    if (carry != 0) out += static_cast<char>(carry);
  };
  for (const char digit : digits) {
    if (digit != '.') multiply_and_add(10, digit - '0');
  }
  for (int i = decimals; i < type.scale; ++i) multiply_and_add(10, 0);
  const bool is_zero = out.size() == start;
  if (is_zero || (out.back() & 0x80) != 0) out += '\0';
  if (is_negative && !is_zero) {
    for (size_t i = start; i < out.size(); ++i) out[i] = static_cast<char>(~out[i]);
    multiply_and_add(1, 1);
  }
  std::reverse(out.begin() + static_cast<ptrdiff_t>(start), out.end());
  std::string length;
  append_size(out.size() - start, length);
  out.insert(start, length);
}

void append_symbol(const AvroNode& type, const Value& value, std::string& out) {
  const auto found = std::find(type.symbols.begin(), type.symbols.end(), value.text());
  if (found == type.symbols.end()) throw cannot_hold("enum", value);
  append_long(found - type.symbols.begin(), out);
}

void append_record(const AvroNode& type, const Value& value, std::string& out) {
  if (value.fields().size() != type.fields.size()) throw cannot_hold("record", value);
  for (size_t i = 0; i < type.fields.size(); ++i) {
    try {
      append_avro(*type.fields[i].type, value.fields()[i].value, out);
    } catch (Error& error) {
      error.message = concat("field ", in_quotes(type.fields[i].name), ": ", error.message);
      throw;
    }
  }
}

bool is_of_kind(AvroType type, Kind kind) {
  switch (type) {
    case AvroType::Union: return true;
    case AvroType::Null: return kind == Kind::Null;
    case AvroType::Boolean: return kind == Kind::Boolean;
    case AvroType::Array: return kind == Kind::Array;
    case AvroType::Record:
    case AvroType::Map: return kind == Kind::Record;
    default: return kind == Kind::Number || kind == Kind::String || kind == Kind::Bytes;
  }
}

}  // namespace

void append_avro(const AvroNode& type, const Value& value, std::string& out) {
  if (!is_of_kind(type.type, value.kind())) throw cannot_hold("field of this type", value);
  switch (type.type) {
    case AvroType::Null: break;
    case AvroType::Union:
      append_long(value.is_null() ? 0 : 1, out);
      if (!value.is_null()) append_avro(*type.branches.back(), value, out);
      break;
    case AvroType::Boolean: out += value.truth() ? '\1' : '\0'; break;
    case AvroType::Int:
    case AvroType::Long: append_integer(type, value, out); break;
    case AvroType::Float: append_float<float>(value, out); break;
    case AvroType::Double: append_float<double>(value, out); break;
    case AvroType::Bytes:
      if (type.logical == AvroLogical::Decimal) return append_decimal(type, value, out);
      [[fallthrough]];
    case AvroType::String: append_bytes(value.text(), out); break;
    case AvroType::Enum: append_symbol(type, value, out); break;
    case AvroType::Record: append_record(type, value, out); break;
    case AvroType::Array:
      if (!value.items().empty()) append_size(value.items().size(), out);
      for (const Value& item : value.items()) append_avro(*type.items, item, out);
      out += '\0';
      break;
    case AvroType::Map:
      if (!value.fields().empty()) append_size(value.fields().size(), out);
      for (const Field& field : value.fields()) {
        append_bytes(field.name, out);
        append_avro(*type.items, field.value, out);
      }
      out += '\0';
      break;
    case AvroType::Fixed: throw cannot_hold("fixed", value);
  }
}

}  // namespace kafka_stream
