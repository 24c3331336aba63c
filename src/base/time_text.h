#pragma once

#include <optional>
#include <string>

#include "base/value.h"

namespace kafka_stream {

// For a Number that its schema calls a time: ISO 8601, with years as PostgreSQL reads them. None for any
// other value, and for a count that no such time has.
std::optional<std::string> spell_time(const Value& value);

}  // namespace kafka_stream
