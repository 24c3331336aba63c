#include "convert/unicode.h"

#include <algorithm>
#include <cstring>

#include "base/json_output.h"
#include "base/time_text.h"
#include "format/json.h"
#include "pg/encoding.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace kafka_stream::convert {
namespace {

// Whether all bytes are from 1 to 127, which mean the same in every server encoding.
bool is_plain_ascii(std::string_view text) {
  constexpr uint64_t ones = 0x0101010101010101;
  uint64_t seen = 0;
  size_t i = 0;
  for (; i + sizeof(uint64_t) <= text.size(); i += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + i, sizeof word);
    seen |= word | (word - ones);
  }
  for (; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    seen |= static_cast<uint8_t>(byte | (byte - 1));
  }
  return (seen & ones * 0x80) == 0;
}

size_t valid_length(std::string_view text) {
  return pg_encoding_verifymbstr(PG_UTF8, text.data(), static_cast<int>(text.size()));
}

bool is_valid(std::string_view text) {
  return is_plain_ascii(text) || valid_length(text) == text.size();
}

std::string repair(std::string_view text, std::string_view replacement) {
  std::string repaired;
  while (!text.empty()) {
    pg::check_for_interrupts();
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
    const int announced = pg_utf_mblen(bytes);
    int length = 1;
    while (length < announced && static_cast<size_t>(length) < text.size() &&
           (bytes[length] & 0xC0) == 0x80) {
      ++length;
    }
    const bool legal = bytes[0] != 0 && length == announced && pg_utf8_islegal(bytes, length);
    repaired += legal ? text.substr(0, length) : replacement;
    text.remove_prefix(length);
  }
  return repaired;
}

Value with_valid_text(const Value& value, const Target& target, Arena& arena) {
  check_depth();
  pg::check_for_interrupts();
  if (value.kind() == Kind::String) return Value::string(valid_utf8(value.text(), target, arena));
  if (value.kind() == Kind::Array) {
    auto* items = arena.allocate_array<Value>(value.items().size());
    size_t count = 0;
    for (const Value& item : value.items()) items[count++] = with_valid_text(item, target, arena);
    return Value::array({items, count});
  }
  if (value.kind() == Kind::Record) {
    auto* fields = arena.allocate_array<Field>(value.fields().size());
    size_t count = 0;
    for (const Field& field : value.fields()) {
      fields[count++] = {valid_utf8(field.name, target, arena), with_valid_text(field.value, target, arena)};
    }
    return Value::record({fields, count});
  }
  return value;
}

}  // namespace

bool has_valid_text(const Value& value) {
  if (value.kind() == Kind::String) return is_valid(value.text());
  if (value.kind() != Kind::Array && value.kind() != Kind::Record) return true;
  check_depth();
  pg::check_for_interrupts();
  if (value.kind() == Kind::Array)
    return std::all_of(value.items().begin(), value.items().end(), has_valid_text);
  return std::all_of(value.fields().begin(), value.fields().end(),
                     [](const Field& field) { return is_valid(field.name) && has_valid_text(field.value); });
}

std::string_view valid_utf8(std::string_view text, const Target& target, Arena& arena) {
  if (is_valid(text)) return text;
  if (target.options.invalid_text == InvalidText::Strip) return arena.copy(repair(text, ""));
  if (target.options.invalid_text == InvalidText::Replace) {
    return arena.copy(repair(text, pg::server_is_utf8() ? "\xEF\xBF\xBD" : "?"));
  }
  const size_t place = valid_length(text);
  const bool is_nul = text[place] == '\0';
  throw target
      .refuse(sqlstate::invalid_encoding, Value::string(text),
              concat("it has ", is_nul ? "U+0000" : "invalid UTF-8", " at byte ", place + 1))
      .with_hint(
          is_nul
              ? R"(Set the option "invalid_text" to "strip" or "replace".)"
              : R"(Set the option "encoding", such as to "WIN1252", or "invalid_text" to "strip" or "replace".)");
}

std::string_view server_text(std::string_view text, const Target& target, Arena& arena) {
  if (is_plain_ascii(text)) return text;
  const std::string_view valid = valid_utf8(text, target, arena);
  if (pg::server_is_utf8()) return valid;
  try {
    return arena.copy(pg::to_server(valid));
  } catch (Error& error) {
    mention(Value::string(text), error);
    throw;
  }
}

std::string_view server_json(const Value& value, const Target& target, Arena& arena) {
  std::string json;
  append_json(has_valid_text(value) ? value : with_valid_text(value, target, arena), json);
  return server_text(arena.copy(json), target, arena);
}

std::string_view server_spelling(const Value& value, const Target& target, Arena& arena) {
  switch (value.kind()) {
    case Kind::String:
    case Kind::Bytes: return server_text(value.text(), target, arena);
    case Kind::Number: {
      const std::optional<std::string> time = spell_time(value);
      return time ? arena.copy(*time) : value.text();
    }
    case Kind::Boolean: return value.truth() ? "true" : "false";
    default: return server_json(value, target, arena);
  }
}

Value parse_embedded_json(const Value& text, const Target& target, Arena& arena) {
  const std::string_view valid = valid_utf8(text.text(), target, arena);
  try {
    return parse_json(valid, arena);
  } catch (const Error& error) {
    throw target.refuse(error.sqlstate, text, error.message).with_detail(error.detail);
  }
}

}  // namespace kafka_stream::convert
