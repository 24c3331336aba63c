#pragma once

#include <cstdint>
#include <string_view>

#include "base/arena.h"

namespace kafka_stream {

// Spelling one out takes time in the square of its length.
inline constexpr size_t longest_binary_decimal = 1024;

// A big-endian two's complement integer over 10 to the `scale`, in JSON's number grammar, with its trailing
// zeros. Throws if it has no bytes or too many.
std::string_view spell_binary_decimal(std::string_view unscaled, int32_t scale, Arena& arena);

}  // namespace kafka_stream
