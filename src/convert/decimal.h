#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kafka_stream::convert {

using Int128 = __int128;

constexpr bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

inline constexpr auto powers_of_ten = [] {
  std::array<int64_t, 19> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The size of a number, split at its decimal point.
struct FixedPoint {
  static constexpr int fraction_digits = 18;

  Int128 whole = 0;
  int64_t fraction = 0;
  bool more = false;  // Digits other than zero follow those of `fraction`.

  bool is_whole() const { return fraction == 0 && !more; }
};

// A number as it was written. It points into that text.
struct Decimal {
  enum class Form : uint8_t { Finite, Infinite, NotANumber };

  std::string_view whole;     // The digits before the point.
  std::string_view fraction;  // The digits after it.
  int64_t exponent = 0;       // One too large for any type is cut to a size that is still too large.
  std::string_view unsigned_text;
  bool negative = false;
  Form form = Form::Finite;

  // Digits are counted from the first one written, ignoring the point. All beyond the written ones are 0.
  int64_t digit_count() const { return static_cast<int64_t>(whole.size() + fraction.size()); }
  int digit(int64_t index) const {
    const auto place = static_cast<size_t>(index);
    if (place < whole.size()) return whole[place] - '0';
    return index >= 0 && index < digit_count() ? fraction[place - whole.size()] - '0' : 0;
  }
  // The index of the first digit after the point, once the exponent has moved it.
  int64_t point() const { return static_cast<int64_t>(whole.size()) + exponent; }
  // The index of the first digit other than zero, or digit_count().
  int64_t first_significant() const;

  // None from 10^24 up, which no integer or time reaches in any unit.
  std::optional<FixedPoint> fixed_point() const;
};

// A sign, digits around a point, and an exponent, with nothing around them. Returns whether `text` is that.
bool parse_decimal(std::string_view text, Decimal& number);

// NaN and the infinities, as SQL, JavaScript, Python and Java write them.
bool parse_non_finite(std::string_view text, Decimal& number);

}  // namespace kafka_stream::convert
