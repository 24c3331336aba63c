#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace kafka_stream {

// In lower case.
constexpr std::array<char, 2> hex_of(uint8_t byte) {
  constexpr const char* digits = "0123456789abcdef";
  return {digits[byte >> 4], digits[byte & 0xF]};
}

inline void append_hex(uint8_t byte, std::string& text) {
  text.append(hex_of(byte).data(), 2);
}

}  // namespace kafka_stream
