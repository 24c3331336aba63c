#pragma once

#include <string>
#include <string_view>

#include "base/arena.h"
#include "base/value.h"

namespace kafka_stream {

// Exactly one JSON value of any kind, fully validated. `text` need not be padded or outlive the result.
Value parse_json(std::string_view text, Arena& arena);

// Compact JSON. Numbers keep their digits, and Bytes become base64.
void append_json(const Value& value, std::string& out);

}  // namespace kafka_stream
