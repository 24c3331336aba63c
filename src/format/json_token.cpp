#include "format/json_token.h"

#include <charconv>
#include <cstdint>
#include <optional>

namespace kafka_stream::json_token {
namespace {

constexpr size_t unicode_escape_length = 6;

std::optional<uint32_t> read_unicode_escape(std::string_view text) {
  if (text.size() < unicode_escape_length || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  const char* end = text.data() + unicode_escape_length;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

uint32_t take_code_point(std::string_view& text) {
  const auto first = read_unicode_escape(text);
  if (!first) throw Malformed{text.data(), "\\u must be followed by four hexadecimal digits"};
  text.remove_prefix(unicode_escape_length);
  if ((*first & 0xFC00) != 0xD800) return *first;
  const uint32_t second = read_unicode_escape(text).value_or(0);
  if ((second & 0xFC00) != 0xDC00) return *first;
  text.remove_prefix(unicode_escape_length);
  return 0x10000 + ((*first & 0x3FF) << 10) + (second & 0x3FF);
}

char* put_utf8(uint32_t code, char* out) {
  if (code < 0x80) {
    *out++ = static_cast<char>(code);
    return out;
  }
  const int continuations = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  *out++ = static_cast<char>(0xFF80U >> continuations | code >> (6 * continuations));
  for (int shift = 6 * (continuations - 1); shift >= 0; shift -= 6) {
    *out++ = static_cast<char>(0x80 | (code >> shift & 0x3F));
  }
  return out;
}

size_t closing_quote(std::string_view text, size_t opening) {
  for (size_t i = opening + 1; i < text.size(); ++i) {
    if (text[i] == '"') return i;
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    if (static_cast<unsigned char>(text[i]) < ' ') {
      throw Malformed{&text[i], "a line break, tab or other control character in a string must be escaped"};
    }
  }
  throw Malformed{&text[opening], "a string is not closed"};
}

}  // namespace

bool is_number(std::string_view token) {
  const char* next = token.data();
  const char* end = next + token.size();
  const auto take = [&](char wanted) {
    if (next == end || *next != wanted) return false;
    ++next;
    return true;
  };
  const auto take_digits = [&] {
    const char* start = next;
    while (next != end && *next >= '0' && *next <= '9') ++next;
    return next != start;
  };
  take('-');
  if (!take('0') && !take_digits()) return false;
  if (take('.') && !take_digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!take_digits()) return false;
  }
  return next == end;
}

std::string_view unescape(std::string_view escaped, Arena& arena) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  char* start = arena.allocate(escaped.size());
  char* out = start;
  while (!escaped.empty()) {
    if (escaped.front() != '\\') {
      *out++ = escaped.front();
      escaped.remove_prefix(1);
    } else if (escaped.starts_with("\\u")) {
      out = put_utf8(take_code_point(escaped), out);
    } else {
      const size_t letter = escaped.size() < 2 ? std::string_view::npos : letters.find(escaped[1]);
      if (letter == std::string_view::npos) throw Malformed{escaped.data(), "unknown escape sequence"};
      *out++ = meanings[letter];
      escaped.remove_prefix(2);
    }
  }
  return {start, static_cast<size_t>(out - start)};
}

size_t container_length(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (byte == '"') i = closing_quote(text, i);
    if (byte == '{' || byte == '[') ++depth;
    if ((byte == '}' || byte == ']') && --depth == 0) return i + 1;
  }
  throw Malformed{text.data() + text.size(), "an object or array is not closed"};
}

}  // namespace kafka_stream::json_token
