#pragma once

#include <cstdint>
#include <string_view>

#include "base/arena.h"
#include "base/value.h"
#include "format/declared_type.h"

namespace kafka_stream {

// A logical type of Kafka Connect or Debezium. Its name comes in a JSON message's own schema, or as an Avro
// type's "connect.name".
struct ConnectType {
  uint8_t index = 0;  // 0 for a name that changes nothing.
  int32_t parameter = 0;

  explicit operator bool() const { return index != 0; }
};

// `parameters` is the type's object of parameters, or null.
ConnectType find_connect_type(std::string_view name, const Value& parameters);

Datatype datatype_of(ConnectType type);

// `value` is not null, and is as its base type reads it, with bytes as Kind::Bytes.
Value apply_connect_type(ConnectType type, const Value& value, Arena& arena);

}  // namespace kafka_stream
