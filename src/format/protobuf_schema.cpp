#include "format/protobuf_schema.h"

#include "base/error.h"
#include "base/text.h"
#include "format/protobuf_reader.h"

namespace kafka_stream::protobuf {

Value CompiledSchema::read(std::string_view datum, std::span<const int32_t> indexes, Arena& arena) const {
  return read_message(*this, message_at(indexes), datum, arena);
}

size_t CompiledSchema::memory_bytes() const {
  constexpr size_t map_node_bytes = 64;
  size_t bytes = sizeof *this + text_.reserved_bytes();
  for (const MessageType& message : messages_)
    bytes += sizeof message + map_node_bytes + message.fields.size() * (sizeof(FieldType) + sizeof(uint32_t));
  for (const EnumType& enumeration : enums_)
    bytes += sizeof enumeration + (enumeration.symbols.size() + enumeration.numbers.size()) * map_node_bytes;
  return bytes;
}

const MessageType& CompiledSchema::message_at(std::span<const int32_t> indexes) const {
  static constexpr int32_t first[] = {0};
  if (indexes.empty()) indexes = first;
  const MessageType* message = nullptr;
  for (const int32_t index : indexes) {
    const std::vector<const MessageType*>& choices = message != nullptr ? message->nested : top_level_;
    if (index < 0 || static_cast<size_t>(index) >= choices.size()) {
      throw Error(sqlstate::invalid_binary, concat("message index ", index, " is not in the Protobuf schema"))
          .with_detail(concat("The number of message types in ",
                              message != nullptr ? in_quotes(message->name) : "the schema", " is ",
                              choices.size(), "."));
    }
    message = choices[static_cast<size_t>(index)];
  }
  return *message;
}

const MessageType* CompiledSchema::find_message(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

}  // namespace kafka_stream::protobuf
