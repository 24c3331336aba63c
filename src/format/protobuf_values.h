#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "format/protobuf_schema.h"

// The Values that Protobuf's scalars and well-known types stand for.
namespace kafka_stream::protobuf {

// `bits` are a varint or a fixed-width number, as the wire has them.
Value scalar_value(const FieldType& field, uint64_t bits, Arena& arena);

// For a field that is no message. `declared` is a default as a descriptor spells it.
Value zero_value(const FieldType& field, Arena& arena);
Value declared_default(const FieldType& field, const std::string& declared, Arena& arena);

// None unless the type has both the name and the fields of a well-known one.
Meaning find_meaning(const MessageType& type);

// What a message with these fields stands for. One that is no valid time or date remains a record.
Value apply_meaning(Meaning meaning, std::span<const Field> fields, Arena& arena);

}  // namespace kafka_stream::protobuf
