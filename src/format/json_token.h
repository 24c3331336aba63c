#pragma once

#include <cstddef>
#include <string_view>

#include "base/arena.h"

// What simdjson leaves to its caller: numbers of any size, strings that are not Unicode, and the place of a
// fault that it found while indexing.
namespace kafka_stream::json_token {

// `at` points into the text that was being read.
struct Malformed {
  const char* at;
  std::string_view problem;
};

inline bool is_space(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

bool is_number(std::string_view token);

// The text between a string's quotes, unescaped. A lone surrogate becomes three bytes of invalid UTF-8, so
// that it matters only if a column takes it. Throws Malformed.
std::string_view unescape(std::string_view escaped, Arena& arena);

// The length of the object or array that starts `text`. Throws Malformed if it, or a string in it, does not
// end properly; nothing else is checked.
size_t container_length(std::string_view text);

}  // namespace kafka_stream::json_token
