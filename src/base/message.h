#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace kafka_stream {

inline constexpr size_t max_message_bytes = size_t{64} * 1024 * 1024;
inline constexpr int max_nesting_depth = 256;
// Bounds the memory and the time, which no interrupt can cut short, that parsing one text takes.
inline constexpr size_t max_json_values = 10'000'000;

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

// Bytes and metadata, from Kafka, a dead letter or a literal. Whoever makes one copies its key and value
// into an Arena, whose padding lets the decoders read them in place.
struct Message {
  std::string_view topic;  // Empty for a literal, which has no partition or offset either.
  int32_t partition = -1;
  int64_t offset = -1;
  std::optional<int64_t> timestamp_ms;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // None in a tombstone.
  std::span<const Header> headers;
};

}  // namespace kafka_stream
