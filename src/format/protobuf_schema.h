#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "format/schema.h"

// The compiled form of a Protobuf schema. Its names and defaults lie in the schema's own arena.
namespace kafka_stream::protobuf {

// Numbered as in descriptor.proto.
enum class Type : uint8_t {
  Double = 1,
  Float,
  Int64,
  Uint64,
  Int32,
  Fixed64,
  Fixed32,
  Bool,
  String,
  Group,
  Message,
  Bytes,
  Uint32,
  Enum,
  Sfixed32,
  Sfixed64,
  Sint32,
  Sint64,
};

// What a message stands for, where that is not just its fields.
enum class Meaning : uint8_t {
  None,
  MapEntry,
  Wrapper,  // Its only field, as with Int32Value and FieldMask.
  Struct,
  List,
  Dynamic,  // google.protobuf.Value.
  Any,
  Timestamp,
  Duration,
  Date,
  TimeOfDay,
  BinaryDecimal,
  TextDecimal,
};

struct EnumType {
  std::string_view name;
  std::map<int32_t, Value> symbols;
  std::map<std::string_view, int32_t> numbers;  // Aliases included.
};

struct MessageType;

struct FieldType {
  static constexpr uint32_t no_oneof = UINT32_MAX;

  std::string_view name;
  uint32_t number = 0;
  Type type = Type::Int32;
  bool is_repeated = false;
  bool is_required = false;
  uint32_t oneof = no_oneof;  // The position of its oneof's first field.
  const MessageType* message = nullptr;
  const EnumType* enumeration = nullptr;
  // What a singular field is when a message lacks it.
  Value unset;

  bool is_map() const;
};

struct MessageType {
  std::string_view name;  // With its package.
  Meaning meaning = Meaning::None;
  std::vector<FieldType> fields;           // As declared.
  std::vector<uint32_t> by_number;         // Their positions, sorted.
  std::vector<const MessageType*> nested;  // As message indexes count them.
  size_t text_bytes = 0;                   // Of the names and defaults that each instance repeats.
};

inline bool FieldType::is_map() const {
  return is_repeated && type == Type::Message && message->meaning == Meaning::MapEntry;
}

class CompiledSchema final : public Schema {
 public:
  SchemaType type() const override { return SchemaType::Protobuf; }
  Value read(std::string_view datum, std::span<const int32_t> indexes, Arena& arena) const override;
  size_t memory_bytes() const override;

  // No indexes choose the first message. Throws if they lead to none.
  const MessageType& message_at(std::span<const int32_t> indexes) const;
  // By its full name. Null if there is none.
  const MessageType* find_message(std::string_view name) const;

 private:
  friend class Compiler;

  Arena text_;
  std::deque<MessageType> messages_;
  std::deque<EnumType> enums_;
  std::vector<const MessageType*> top_level_;
  std::map<std::string_view, const MessageType*> by_name_;
};

}  // namespace kafka_stream::protobuf
