#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/value.h"
#include "format/schema.h"

namespace kafka_stream {

// What values are, whatever their format.
enum class Datatype : uint8_t {
  Unknown,
  Boolean,
  Integer,
  Bigint,
  Numeric,
  Real,
  Double,
  Text,
  Bytes,
  Uuid,
  Bits,
  Date,
  Timestamp,
  Instant,
  Time,
  ZonedTime,
  Interval,
  Document,  // Of no fixed shape.
  Array,
  Record,
};

// What a schema says of the Values that are read by it. Where the schema recurs, or unfolds too far, it has
// a Document.
struct DeclaredType {
  Datatype type = Datatype::Unknown;
  // A record's fields, or the types of an array's items. A union has a part of the same name for each branch.
  std::vector<DeclaredType> parts{};
  std::string name{};
};

// Of the records that a datum gives. `indexes` choose a Protobuf message type.
DeclaredType declared_type(const Schema& schema, std::span<const int32_t> indexes);

// From the schema in Kafka Connect's wrapper.
DeclaredType declared_by_connect(const Value& schema);

}  // namespace kafka_stream
