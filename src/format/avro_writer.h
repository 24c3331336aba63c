#pragma once

#include <string>

#include "base/value.h"
#include "format/avro_schema.h"

namespace kafka_stream {

// One bare datum, of a type that derive_avro_schema gave. A record's fields are taken by position, and a time
// is a count of its type's unit. Throws if the type cannot hold the value exactly.
void append_avro(const AvroNode& type, const Value& value, std::string& out);

}  // namespace kafka_stream
