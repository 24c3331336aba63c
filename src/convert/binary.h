#pragma once

#include "convert/target.h"

namespace kafka_stream::convert {

// The standard alphabet, with padding. None if `text` is anything else.
std::optional<std::string_view> decode_base64(std::string_view text, Arena& arena);

}  // namespace kafka_stream::convert
