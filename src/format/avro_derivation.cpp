#include "format/avro_derivation.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/json_output.h"
#include "base/text.h"
#include "format/avro_schema.h"

namespace kafka_stream {
namespace {

using Type = ValueShape::Type;
using Names = std::set<std::string>;

// In the order of ValueShape::Type.
constexpr auto plain_types = std::to_array<std::string_view>({
    R"("boolean")",
    R"("int")",
    R"("long")",
    R"("float")",
    R"("double")",
    R"("string")",
    R"("bytes")",
    R"({"type":"string","logicalType":"uuid"})",
    R"({"type":"string","connect.name":"io.debezium.data.Json"})",
    R"({"type":"int","logicalType":"date"})",
    R"({"type":"long","logicalType":"time-micros"})",
    R"({"type":"long","logicalType":"local-timestamp-micros"})",
    R"({"type":"long","logicalType":"timestamp-millis"})",
    R"({"type":"long","logicalType":"timestamp-micros"})",
    R"({"type":"long","logicalType":"timestamp-nanos"})",
});
static_assert(plain_types.size() == static_cast<size_t>(Type::Decimal));

std::string json_string(std::string_view text) {
  std::string json;
  append_json(Value::string(text), json);
  return json;
}

std::string json_list(std::vector<std::string> texts) {
  for (std::string& text : texts) text = json_string(text);
  return concat('[', join(texts, ","), ']');
}

std::string legal_name(std::string_view name) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  std::string legal = name.empty() || is_digit(name.front()) ? "_" : "";
  for (const char byte : name) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
    if (!continues_character) legal += is_letter || is_digit(byte) ? byte : '_';
  }
  return legal;
}

std::string take_unused(const std::string& wanted, Names& used) {
  std::string name = wanted;
  for (int number = 2; !used.insert(name).second; ++number) name = concat(wanted, '_', number);
  return name;
}

// Those that are legal already never give way to one that had to change.
std::vector<std::string> legal_names(const std::vector<std::string>& labels) {
  Names used(labels.begin(), labels.end());
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const std::string& label : labels) {
    const std::string legal = legal_name(label);
    names.push_back(legal == label ? label : take_unused(legal, used));
  }
  return names;
}

class Deriver {
 public:
  std::string type_of(const ValueShape& shape) {
    const std::string type = bare_type_of(shape);
    return shape.is_nullable ? concat(R"(["null",)", type, ']') : type;
  }

 private:
  std::string bare_type_of(const ValueShape& shape) {
    switch (shape.type) {
      case Type::Decimal:
        return concat(R"({"type":"bytes","logicalType":"decimal","precision":)", shape.precision,
                      R"(,"scale":)", shape.scale, '}');
      case Type::Array: return concat(R"({"type":"array","items":)", type_of(shape.parts.front()), '}');
      case Type::Map: return concat(R"({"type":"map","values":)", type_of(shape.parts.front()), '}');
      case Type::Enum:
      case Type::Record: return named_type_of(shape);
      default: return std::string(plain_types.at(static_cast<size_t>(shape.type)));
    }
  }

  // Avro lets a name be defined only once.
  std::string named_type_of(const ValueShape& shape) {
    for (const auto& [known, name] : defined_) {
      if (known->type == shape.type && known->name == shape.name && known->labels == shape.labels &&
          known->parts == shape.parts) {
        return name;
      }
    }
    const std::string name = json_string(take_unused(legal_name(shape.name), type_names_));
    defined_.emplace_back(&shape, name);
    if (shape.type == Type::Record)
      return concat(R"({"type":"record","name":)", name, R"(,"fields":[)", fields_of(shape), "]}");
    const std::vector<std::string> symbols = legal_names(shape.labels);
    return concat(R"({"type":"enum","name":)", name, R"(,"symbols":)", json_list(symbols),
                  symbols == shape.labels ? "" : attribute(avro_true_symbols, json_list(shape.labels)), '}');
  }

  std::string fields_of(const ValueShape& record) {
    std::vector<std::string> fields = legal_names(record.labels);
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string& label = record.labels[i];
      fields[i] = concat(R"({"name":)", json_string(fields[i]), R"(,"type":)", type_of(record.parts[i]),
                         record.parts[i].is_nullable ? attribute("default", "null") : "",
                         fields[i] == label ? "" : attribute(avro_true_name, json_string(label)), '}');
    }
    return join(fields, ",");
  }

  static std::string attribute(std::string_view name, std::string_view json) {
    return concat(',', json_string(name), ':', json);
  }

  std::vector<std::pair<const ValueShape*, std::string>> defined_;
  Names type_names_{"null",   "boolean", "int",  "long",  "float", "double", "bytes", "string",
                    "record", "error",   "enum", "array", "map",   "union",  "fixed"};
};

}  // namespace

std::string derive_avro_schema(const ValueShape& shape) {
  return Deriver().type_of(shape);
}

}  // namespace kafka_stream
