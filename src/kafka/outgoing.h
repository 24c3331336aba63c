#pragma once

#include <functional>
#include <string>

#include "base/message.h"

namespace kafka_stream::kafka {

// A message to be produced. It owns nothing.
struct Outgoing {
  // Of its key, value and headers, with the most that Kafka adds for each header.
  size_t size() const;

  std::optional<std::string_view> key = std::nullopt;
  std::optional<std::string_view> value = std::nullopt;  // None in a tombstone.
  std::span<const Header> headers = {};
  std::optional<int32_t> partition = std::nullopt;
  std::optional<int64_t> timestamp_ms = std::nullopt;
};

// The outbox's form of messages, which is the same on every machine. Numbers must not be negative.
void pack(const Outgoing& message, std::string& packed);
// Throws if the bytes are damaged.
void unpack(std::string_view packed, const std::function<void(const Outgoing&)>& visit);

}  // namespace kafka_stream::kafka
