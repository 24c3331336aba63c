#pragma once

#include <memory>
#include <optional>

#include "base/stream_spec.h"
#include "format/decoder.h"
#include "pg/datum.h"

namespace kafka_stream {

// Messages' values for a person to read: text as it is, and Avro and Protobuf as JSON.
class MessageText {
 public:
  // `schemas` may be null. The spec says how to read what does not describe itself, and must outlive this.
  MessageText(std::shared_ptr<SchemaSource> schemas, const StreamSpec& spec);

  // Nothing for a tombstone, or if there is no such reading. It may wait for a schema.
  std::optional<pg::LossyText> of(const Message& message);

 private:
  std::optional<std::string> read(const Message& message);
  std::optional<std::string> as_text(std::string_view bytes);

  std::shared_ptr<SchemaSource> schemas_;
  std::unique_ptr<Decoder> bare_avro_;
  Transcoder transcoder_;
  Arena arena_;
};

}  // namespace kafka_stream
