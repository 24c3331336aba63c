#pragma once

#include "format/decoder.h"

namespace kafka_stream {

// An object, an array of objects, or objects one after another.
class JsonDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  std::span<const Value> read_records(const Message& message, std::string_view bytes, Arena& arena) override;
};

}  // namespace kafka_stream
