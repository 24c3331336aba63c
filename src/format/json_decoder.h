#pragma once

#include "format/connect_json.h"
#include "format/decoder.h"

namespace kafka_stream {

// An object, an array of objects, or objects one after another.
class JsonDecoder final : public Decoder {
 public:
  explicit JsonDecoder(const Options& options) : Decoder(options), unwraps_(options.unwrap) {}

 private:
  std::span<const Value> read_records(const Message& message, std::string_view bytes, Arena& arena) override;
  std::span<const Value> unwrap(std::span<const Value> records, std::string_view text, Arena& arena);

  const bool unwraps_;
  ConnectJson connect_;
};

}  // namespace kafka_stream
