#pragma once

#include "convert/target.h"

namespace kafka_stream::convert {

// The standard alphabet, with padding. None if `text` is anything else.
std::optional<std::string_view> decode_base64(std::string_view text, Arena& arena);

// 0s and 1s as a big-endian integer, with at least `spare` more zeros before them.
std::string_view pack_bits(std::string_view digits, size_t spare, Arena& arena);

}  // namespace kafka_stream::convert
