#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/message.h"
#include "format/schema_source.h"

// Confluent's wire format: the schema's id comes before the datum, or in a header.
namespace kafka_stream {

struct Frame {
  SchemaId id() const;
  // Takes Protobuf's message indexes from the header, or from the start of the datum.
  void take_indexes(std::vector<int32_t>& indexes);

  std::string_view id_bytes;  // With the magic byte.
  std::optional<std::string_view> rest_of_header;
  std::string_view datum;
};

// Of the message's key or value, which must not be null. Nothing if it names no schema.
std::optional<Frame> find_frame(const Message& message, bool is_key);
Error not_framed(std::string_view bytes);

// What follows the prefix that Confluent's serializer puts before JSON, or else all of the bytes.
std::string_view without_json_prefix(std::string_view bytes);

}  // namespace kafka_stream
