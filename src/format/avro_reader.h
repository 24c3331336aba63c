#pragma once

#include <string_view>

#include "base/arena.h"
#include "base/value.h"
#include "format/avro_schema.h"

namespace kafka_stream {

// One datum in Avro's binary encoding. In Confluent's frame, bytes may follow it, and one that is just bytes
// has no length before it. Errors name the path to the fault.
Value read_avro(const AvroNode& type, std::string_view datum, bool is_framed, Arena& arena);

}  // namespace kafka_stream
