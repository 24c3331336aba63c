#pragma once

#include "convert/target.h"

// Text from a message, made fit for the database under the option invalid_text. Results point into the
// input or into the arena.
namespace kafka_stream::convert {

// Valid UTF-8 without U+0000.
std::string_view valid_utf8(std::string_view text, const Target& target, Arena& arena);

// The same, in the database's encoding.
std::string_view server_text(std::string_view text, const Target& target, Arena& arena);

// Any value as JSON, in the database's encoding.
std::string_view server_json(const Value& value, const Target& target, Arena& arena);

// A scalar as it was spelled, a time in ISO 8601, and an array or a record as JSON, in the database's
// encoding.
std::string_view server_spelling(const Value& value, const Target& target, Arena& arena);

// Text that holds JSON, as a value.
Value parse_embedded_json(const Value& text, const Target& target, Arena& arena);

// Whether every string and field name in `value` is valid as it is.
bool has_valid_text(const Value& value);

}  // namespace kafka_stream::convert
