#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/options.h"
#include "base/transcoder.h"
#include "format/connect_json.h"
#include "format/csv_reader.h"
#include "format/framed_decoder.h"

namespace kafka_stream {

// Reads a message's key by the option `key_format`.
class KeyReader {
 public:
  // `csv_names` name a CSV key's fields, if they are known. `spec` must outlive this, and so must `schemas`,
  // which may be null.
  KeyReader(const StreamSpec& spec, std::vector<std::string> csv_names, SchemaSource* schemas);

  // A record or a scalar, which points into the key, `arena` and this reader. Under the default format, what
  // only starts like a JSON object is text, unless `wants_fields`.
  Value read(const Message& message, bool wants_fields, Arena& arena);
  // Whether the key names or holds a schema, and so is not text as it stands.
  bool has_schema(const Message& message, Arena& arena);
  // The key unparsed, for a column that takes all of it as text.
  std::string_view text(std::string_view bytes, Arena& arena);

 private:
  std::optional<Frame> frame_of(const Message& message);
  Value read_framed(const Frame& frame, const Message& message, Arena& arena);
  Value parse(std::string_view bytes, bool wants_fields, Arena& arena);
  Value parse_wrapped_json(std::string_view text, Arena& arena);
  Value parse_csv(std::string_view line, Arena& arena);

  const Options& options_;
  std::vector<std::string> csv_names_;
  Transcoder transcoder_;
  CsvReader csv_reader_;
  ConnectJson connect_;
  std::optional<FramedReader> framed_;  // If keys may be Avro or Protobuf.
};

}  // namespace kafka_stream
