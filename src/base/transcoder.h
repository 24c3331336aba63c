#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/arena.h"

namespace kafka_stream {

// iconv's name for an encoding as PostgreSQL or people spell it: empty for UTF-8, and none if it is unknown.
std::optional<std::string> find_encoding(std::string_view name);

// Turns text into UTF-8. Each thread needs its own.
class Transcoder {
 public:
  // `encoding` comes from find_encoding.
  explicit Transcoder(std::string encoding) : encoding_(std::move(encoding)) {}
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { close(); }

  // The result has no byte order mark, and lies in `bytes` or `arena`. What is invalid in the encoding
  // becomes a byte that is invalid in UTF-8, which leaves its fate to the column that takes it.
  std::string_view to_utf8(std::string_view bytes, Arena& arena);

 private:
  std::string_view encoding_of(std::string_view bytes) const;
  std::string_view convert(std::string_view bytes, Arena& arena);
  void open(std::string_view encoding);
  void close();

  std::string encoding_;
  std::string opened_;
  iconv_t descriptor_ = nullptr;
};

}  // namespace kafka_stream
