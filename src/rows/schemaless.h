#pragma once

#include "pg/server.h"

#include "base/arena.h"
#include "base/stream_spec.h"
#include "base/value.h"

namespace kafka_stream {

// Whether a record or a key of this stream is Debezium's, and has come without Connect's logical types.
inline bool is_schemaless(const StreamSpec& spec, const Value& record) {
  return spec.options.envelope != Envelope::None && spec.format != Format::Avro &&
         record.logical() != Logical::Typed;
}

// Supplies what Debezium's schema would have said of a value, where its column's type shows that.
class SchemalessReading {
 public:
  SchemalessReading() = default;
  SchemalessReading(Oid type, int32_t typmod);

  // `unit` is the column's.
  Value apply(const Value& value, TimeUnit unit, Arena& arena) const;

 private:
  enum class Meaning : uint8_t { None, Date, Time, Timestamp, ZonedTimestamp, Json, Bits };

  Value read_text(const Value& value, Arena& arena) const;
  Value read_bits(const Value& value, Arena& arena) const;

  Meaning meaning_ = Meaning::None;
  bool is_array_ = false;
  int32_t typmod_ = -1;
};

}  // namespace kafka_stream
