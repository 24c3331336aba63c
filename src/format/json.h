#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/arena.h"
#include "base/value.h"

namespace kafka_stream {

// Exactly one JSON value of any kind, fully validated. `text` need not be padded or outlive the result.
Value parse_json(std::string_view text, Arena& arena);

// The objects of an array, or objects one after another. `text` starts with a bracket or brace, perhaps after
// whitespace, and lies in an Arena. The result points into it.
std::span<const Value> parse_json_objects(std::string_view text, Arena& arena);

}  // namespace kafka_stream
