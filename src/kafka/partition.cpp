#include "kafka/partition.h"

#include "base/text.h"

namespace kafka_stream::kafka {

std::string Partition::describe() const {
  return concat("topic ", in_quotes(topic), " partition ", number);
}

Fingerprint fingerprint_of(const Message& message) {
  // FNV-1a. The start of a long message, with its length and time, is enough to tell it from another.
  constexpr size_t hashed_bytes = 4096;
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&hash](uint64_t part) { hash = (hash ^ part) * 0x100000001b3; };
  mix(message.timestamp_ms.value_or(-1));
  for (const std::optional<std::string_view>& bytes : {message.key, message.value}) {
    mix(bytes ? bytes->size() + 1 : 0);
    for (const char byte : bytes.value_or("").substr(0, hashed_bytes)) mix(static_cast<unsigned char>(byte));
  }
  return {message.offset, static_cast<int64_t>(hash), message.timestamp_ms};
}

}  // namespace kafka_stream::kafka
