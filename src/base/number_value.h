#pragma once

#include <charconv>
#include <cmath>
#include <concepts>

#include "base/arena.h"
#include "base/value.h"

// The Values of binary numbers.
namespace kafka_stream {

template <std::integral Integer>
Value integer_value(Integer integer, Arena& arena) {
  constexpr size_t longest = 20;
  char* digits = arena.allocate(longest);
  return Value::number({digits, std::to_chars(digits, digits + longest, integer).ptr});
}

// The fewest digits that read back as `number`; but a whole one that a bigint could hold keeps them all. NaN
// and the infinities are Strings, as JSON has no such numbers.
template <std::floating_point Float>
Value float_value(Float number, Arena& arena) {
  if (std::isnan(number)) return Value::string("NaN");
  if (std::isinf(number)) return Value::string(number > 0 ? "Infinity" : "-Infinity");
  constexpr size_t longest = 24;
  const bool is_plain = number == 0 || (std::abs(number) >= Float(1e-4) && std::abs(number) < Float(1e19));
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* digits = arena.allocate(longest);
  return Value::number({digits, std::to_chars(digits, digits + longest, number, format).ptr})
      .stored_as(std::is_same_v<Float, float> ? Storage::Float32 : Storage::Unknown);
}

}  // namespace kafka_stream
