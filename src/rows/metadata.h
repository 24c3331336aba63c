#pragma once

#include "pg/server.h"

#include <optional>
#include <span>
#include <vector>

#include "base/message.h"
#include "format/debezium.h"
#include "format/key_reader.h"
#include "mapping/selector.h"
#include "rows/target.h"

namespace kafka_stream {

// The values of the sources that are the same for all of a message's rows: every `@` source but `@rest`.
class Metadata {
 public:
  // `spec` must outlive this.
  Metadata(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas);

  // Returns an output's number. The target must outlive this.
  size_t add(const Target& target);

  void read(const Message& message, std::span<const Value> records, Arena& arena);
  // For @op and @source, which are each event's own.
  void read_change(const Change& change, Arena& arena);
  // Nothing for a header or a part of the key that the message lacks.
  const std::optional<Value>& operator[](size_t output) const { return outputs_[output].value; }

 private:
  // Kafka's keys, values and headers are only bytes, so the column's type says how to read them.
  enum class Reading { Bytes, Text, Json, Other };

  struct Output {
    const Target* target;
    Reading reading;
    size_t part_output;  // Of key_parts_ or source_parts_.
    std::optional<Value> value;
  };

  static Value from_bytes(std::optional<std::string_view> bytes, Reading reading);
  std::optional<Value> from_key(const Output& output, const Message& message, Arena& arena);
  Value from_value(Reading reading, const Message& message, std::span<const Value> records, Arena& arena);
  std::optional<Value> value_of(const Output& output, const Message& message, std::span<const Value> records,
                                Arena& arena);

  const StreamSpec& spec_;
  KeyReader key_reader_;
  Transcoder transcoder_;
  std::vector<Output> outputs_;
  Selector key_parts_;
  bool wants_key_parts_ = false;
  Selector source_parts_;
  bool wants_source_ = false;
  std::optional<Value> key_;  // Read when the first output needs it.
};

}  // namespace kafka_stream
