#include "base/json_output.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/hex.h"
#include "base/time_text.h"

namespace kafka_stream {
namespace {

void append_string(std::string_view text, std::string& out) {
  constexpr std::string_view short_escaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  out += '"';
  size_t written = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out += text.substr(written, i - written);
    written = i + 1;
    if (const size_t letter = short_escaped.find(text[i]); letter != std::string_view::npos) {
      out += {'\\', letters[letter]};
    } else {
      out += "\\u00";
      append_hex(byte, out);
    }
  }
  out += text.substr(written);
  out += '"';
}

void append_base64(std::string_view bytes, std::string& out) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  out += '"';
  for (size_t start = 0; start < bytes.size(); start += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - start);
    uint32_t group = 0;
    for (size_t i = 0; i < count; ++i) group |= static_cast<unsigned char>(bytes[start + i]) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) out += i <= count ? alphabet[group >> (18 - 6 * i) & 0x3F] : '=';
  }
  out += '"';
}

}  // namespace

void append_json(const Value& value, std::string& out) {
  std::string_view separator;
  switch (value.kind()) {
    case Kind::Null: out += "null"; break;
    case Kind::Boolean: out += value.truth() ? "true" : "false"; break;
    case Kind::Number:
      if (const std::optional<std::string> time = spell_time(value)) {
        append_string(*time, out);
      } else {
        out += value.text();
      }
      break;
    case Kind::String: append_string(value.text(), out); break;
    case Kind::Bytes: append_base64(value.text(), out); break;
    case Kind::Array:
      out += '[';
      for (const Value& item : value.items()) {
        out += std::exchange(separator, ",");
        append_json(item, out);
      }
      out += ']';
      break;
    case Kind::Record:
      out += '{';
      for (const Field& field : value.fields()) {
        out += std::exchange(separator, ",");
        append_string(field.name, out);
        out += ':';
        append_json(field.value, out);
      }
      out += '}';
      break;
  }
}

}  // namespace kafka_stream
