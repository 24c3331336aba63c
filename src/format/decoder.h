#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/error.h"
#include "base/message.h"
#include "base/stream_spec.h"
#include "base/transcoder.h"
#include "base/value.h"
#include "format/schema_source.h"

namespace kafka_stream {

// What one message may grow to in memory, as Values or as rows.
inline constexpr size_t max_expanded_bytes = size_t{1} << 30;

Error expands_too_far();
void check_message_size(std::string_view bytes);

// Turns one message's bytes into records.
class Decoder {
 public:
  explicit Decoder(const Options& options) : transcoder_(options.encoding) {}
  virtual ~Decoder() = default;

  // The value lies in an Arena. The records point into it, into `arena` and into this decoder. A message with
  // nothing in it has no records; one that is malformed or too large throws. A value that stands for a
  // tombstone gives one null.
  std::span<const Value> decode(const Message& message, Arena& arena);

 protected:
  // For text formats: UTF-8 with no byte order mark. Says what the bytes are if they are plainly not text.
  std::string_view as_text(std::string_view bytes, Arena& arena);

 private:
  virtual std::span<const Value> read_records(const Message& message, std::string_view bytes,
                                              Arena& arena) = 0;

  Transcoder transcoder_;
};

// What is expected of CSV lines.
struct CsvLayout {
  // A line has exactly these fields. With none, they are named by the header, or else column_1, column_2, ...
  std::vector<std::string> names;
  size_t least_fields = 0;  // For lines with neither names nor a header.
  // Whether a message's first line holds names, and not values. It may throw. Unset, no line does.
  std::function<bool(std::span<const Field>)> is_header;
};

// `options` must outlive the decoder, and so must `schemas`, which is null if there is no registry.
std::unique_ptr<Decoder> make_decoder(Format format, const Options& options, CsvLayout layout = {},
                                      SchemaSource* schemas = nullptr);

}  // namespace kafka_stream
