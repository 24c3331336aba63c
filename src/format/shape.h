#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kafka_stream {

// The type of the Values that are to be written, from which a schema is derived.
struct ValueShape {
  enum class Type : uint8_t {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    Bytes,
    Uuid,
    Json,  // A String that holds a document.
    Date,
    TimeMicros,
    LocalTimestampMicros,
    TimestampMillis,
    TimestampMicros,
    TimestampNanos,
    Decimal,
    Enum,
    Array,
    Map,
    Record,
  };

  explicit ValueShape(Type its_type = Type::String) : type(its_type) {}

  bool operator==(const ValueShape&) const = default;

  Type type;
  bool is_nullable = true;
  int precision = 0;
  int scale = 0;
  std::string name;                 // Of an enum or a record. Any text will do, here and in `labels`.
  std::vector<std::string> labels;  // An enum's values, or the names of a record's fields.
  std::vector<ValueShape> parts;    // A record's fields, or the one type of an array's or a map's items.
};

}  // namespace kafka_stream
