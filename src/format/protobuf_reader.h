#pragma once

#include <string_view>

#include "format/protobuf_schema.h"

namespace kafka_stream::protobuf {

// A record with every field of `type`, in the order declared, or what a well-known type stands for. Throws
// if `bytes` are malformed or past a limit.
Value read_message(const CompiledSchema& schema, const MessageType& type, std::string_view bytes,
                   Arena& arena);

}  // namespace kafka_stream::protobuf
