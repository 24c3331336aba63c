#include "convert/decimal.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace kafka_stream::convert {
namespace {

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  if (text.empty() || (text.front() != '-' && text.front() != '+')) return false;
  const bool negative = text.front() == '-';
  text.remove_prefix(1);
  return negative;
}

int64_t value_of(std::string_view digits) {
  int64_t number = 0;
  for (const char digit : digits) number = number * 10 + (digit - '0');
  return number;
}

}  // namespace

int64_t Decimal::first_significant() const {
  int64_t index = 0;
  while (index < digit_count() && digit(index) == 0) ++index;
  return index;
}

std::optional<FixedPoint> Decimal::fixed_point() const {
  constexpr int64_t most_whole_digits = 24;
  constexpr size_t places = FixedPoint::fraction_digits;
  if (exponent == 0 && whole.size() <= places && fraction.size() <= places) {
    return FixedPoint{value_of(whole), value_of(fraction) * powers_of_ten[places - fraction.size()]};
  }
  FixedPoint size;
  const int64_t first = first_significant();
  if (first == digit_count()) return size;
  if (point() - first > most_whole_digits) return std::nullopt;
  const int64_t end = point() + FixedPoint::fraction_digits;
  for (int64_t i = first; i < point(); ++i) size.whole = size.whole * 10 + digit(i);
  for (int64_t i = point(); i < std::min(end, digit_count()); ++i) {
    size.fraction += digit(i) * powers_of_ten[end - 1 - i];
  }
  for (int64_t i = std::max(end, first); i < digit_count() && !size.more; ++i) size.more = digit(i) != 0;
  return size;
}

bool parse_decimal(std::string_view text, Decimal& number) {
  constexpr int64_t largest_exponent = int64_t{1} << 40;
  number.negative = take_sign(text);
  number.unsigned_text = text;
  number.whole = take_digits(text);
  number.fraction = {};
  number.exponent = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.fraction = take_digits(text);
  }
  if (number.digit_count() == 0) return false;
  if (text.empty()) return true;

  if (text.front() != 'e' && text.front() != 'E') return false;
  text.remove_prefix(1);
  const bool shrinks = take_sign(text);
  const std::string_view digits = take_digits(text);
  for (const char digit : digits) {
    number.exponent = std::min(number.exponent * 10 + (digit - '0'), largest_exponent);
  }
  if (shrinks) number.exponent = -number.exponent;
  return !digits.empty() && text.empty();
}

bool parse_non_finite(std::string_view text, Decimal& number) {
  constexpr size_t longer_than_any = 20;
  const std::string lowered = lower_ascii(text.substr(0, longer_than_any));
  std::string_view word = lowered;
  bool negative = take_sign(word);
  if (lowered == "positive_infinity" || lowered == "negative_infinity") {
    negative = lowered.front() == 'n';
  } else if (word != "nan" && word != "inf" && word != "infinity") {
    return false;
  }
  number = {};
  number.negative = negative;
  number.form = word == "nan" ? Decimal::Form::NotANumber : Decimal::Form::Infinite;
  return true;
}

}  // namespace kafka_stream::convert
