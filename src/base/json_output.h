#pragma once

#include <string>

#include "base/value.h"

namespace kafka_stream {

// Compact JSON. Numbers keep their digits unless they are times, which become ISO 8601; Bytes become base64.
void append_json(const Value& value, std::string& out);

}  // namespace kafka_stream
