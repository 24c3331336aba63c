#pragma once

#include <optional>
#include <string>

#include "convert/target.h"

namespace kafka_stream::convert {

// Debezium's record of a point or a geometry, as the target's input function reads it. Nothing for any other.
std::optional<std::string> spell_geometry(const Value& record, const Target& target, Arena& arena);

}  // namespace kafka_stream::convert
