#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/options.h"
#include "base/transcoder.h"
#include "format/csv_reader.h"

namespace kafka_stream {

// Reads a message's key by the option `key_format`.
class KeyReader {
 public:
  // `csv_names` name a CSV key's fields, if they are known. `options` must outlive this.
  KeyReader(const Options& options, std::vector<std::string> csv_names);

  // A record or a scalar, which points into `bytes`, `arena` and this reader. Under the default format, what
  // only starts like a JSON object is text, unless `wants_fields`.
  Value read(std::string_view bytes, bool wants_fields, Arena& arena);
  // The key unparsed, for a column that takes all of it as text.
  std::string_view text(std::string_view bytes, Arena& arena);

 private:
  Value parse(std::string_view bytes, bool wants_fields, Arena& arena);
  Value parse_csv(std::string_view line, Arena& arena);

  const Options& options_;
  std::vector<std::string> csv_names_;
  Transcoder transcoder_;
  CsvReader csv_reader_;
};

}  // namespace kafka_stream
