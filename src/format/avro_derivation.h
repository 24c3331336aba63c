#pragma once

#include <string>

#include "format/shape.h"

namespace kafka_stream {

// The text of an Avro schema. A field or symbol whose name Avro forbids gets a legal one, and an attribute
// from which AvroSchema restores the original.
std::string derive_avro_schema(const ValueShape& shape);

}  // namespace kafka_stream
