#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/wire_format_lite.h>

#include <bit>
#include <charconv>

#include "base/number_value.h"
#include "base/text.h"
#include "format/protobuf_file.h"
#include "format/protobuf_values.h"

namespace kafka_stream::protobuf {
namespace {

using google::protobuf::internal::WireFormatLite;

template <typename Number>
Value number_value(Number number, Arena& arena) {
  if constexpr (std::is_floating_point_v<Number>) {
    return float_value(number, arena);
  } else {
    return integer_value(number, arena);
  }
}

Error invalid_default(const FieldType& field, std::string_view declared) {
  return invalid_schema(concat("field ", in_quotes(field.name), " cannot default to ", in_quotes(declared)));
}

template <typename Number>
Value default_number(const FieldType& field, std::string_view declared, Arena& arena) {
  Number number{};
  const auto [end, error] = std::from_chars(declared.data(), declared.data() + declared.size(), number);
  if (error != std::errc() || end != declared.data() + declared.size())
    throw invalid_default(field, declared);
  return number_value(number, arena);
}

}  // namespace

Value scalar_value(const FieldType& field, uint64_t bits, Arena& arena) {
  const auto low_bits = static_cast<uint32_t>(bits);
  switch (field.type) {
    case Type::Double: return number_value(std::bit_cast<double>(bits), arena);
    case Type::Float: return number_value(std::bit_cast<float>(low_bits), arena);
    case Type::Int64:
    case Type::Sfixed64: return number_value(static_cast<int64_t>(bits), arena);
    case Type::Uint64:
    case Type::Fixed64: return number_value(bits, arena);
    case Type::Uint32:
    case Type::Fixed32: return number_value(low_bits, arena);
    case Type::Sint32: return number_value(WireFormatLite::ZigZagDecode32(low_bits), arena);
    case Type::Sint64: return number_value(WireFormatLite::ZigZagDecode64(bits), arena);
    case Type::Bool: return Value::boolean(bits != 0);
    case Type::Enum: {
      const auto symbol = field.enumeration->symbols.find(static_cast<int32_t>(low_bits));
      if (symbol != field.enumeration->symbols.end()) return symbol->second;
      [[fallthrough]];
    }
    default: return number_value(static_cast<int32_t>(low_bits), arena);
  }
}

Value zero_value(const FieldType& field, Arena& arena) {
  if (field.type == Type::String) return Value::string("");
  if (field.type == Type::Bytes) return Value::bytes("");
  return scalar_value(field, 0, arena);
}

Value declared_default(const FieldType& field, const std::string& declared, Arena& arena) {
  switch (field.type) {
    case Type::Double: return default_number<double>(field, declared, arena);
    case Type::Float: return default_number<float>(field, declared, arena);
    case Type::Uint64:
    case Type::Fixed64: return default_number<uint64_t>(field, declared, arena);
    case Type::Bool: return Value::boolean(declared == "true");
    case Type::String: return Value::string(arena.copy(declared));
    case Type::Bytes: {
      std::string bytes;
      google::protobuf::io::Tokenizer::ParseString(concat('"', declared, '"'), &bytes);
      return Value::bytes(arena.copy(bytes));
    }
    case Type::Enum: {
      const auto number = field.enumeration->numbers.find(declared);
      if (number == field.enumeration->numbers.end()) throw invalid_default(field, declared);
      return field.enumeration->symbols.at(number->second);
    }
    default: return default_number<int64_t>(field, declared, arena);
  }
}

}  // namespace kafka_stream::protobuf
