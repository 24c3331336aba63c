#include "base/binary_decimal.h"

#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace kafka_stream {
namespace {

// Beyond this, an exponent is shorter than the zeros that it stands for.
constexpr int32_t largest_plain_scale = 64;

std::string spell_magnitude(std::string_view bytes, bool is_negative) {
  const auto magnitude_of = [is_negative](std::string_view word) {
    uint64_t magnitude = 0;
    for (const char byte : word)
      magnitude = magnitude << 8 | static_cast<uint8_t>(is_negative ? ~byte : byte);
    return magnitude;
  };
  if (bytes.size() <= sizeof(uint64_t)) return std::to_string(magnitude_of(bytes) + (is_negative ? 1 : 0));
  constexpr int limb_digits = 9;
  constexpr uint64_t limb_base = 1'000'000'000;
  std::vector<uint64_t> limbs{0};  // The least significant first.
  const auto multiply_and_add = [&limbs](uint64_t factor, uint64_t carry) {
    for (uint64_t& limb : limbs) {
      carry += limb * factor;
      limb = carry % limb_base;
      carry /= limb_base;
    }
    for (; carry != 0; carry /= limb_base) limbs.push_back(carry % limb_base);
  };
  for (size_t start = 0; start < bytes.size(); start += sizeof(uint32_t)) {
    const std::string_view word = bytes.substr(start, sizeof(uint32_t));
    multiply_and_add(uint64_t{1} << 8 * word.size(), magnitude_of(word));
  }
  if (is_negative) multiply_and_add(1, 1);

  std::string text = std::to_string(limbs.back());
  for (auto limb = limbs.rbegin() + 1; limb != limbs.rend(); ++limb) {
    const std::string digits = std::to_string(*limb);
    text.append(limb_digits - digits.size(), '0').append(digits);
  }
  return text;
}

}  // namespace

std::string_view spell_binary_decimal(std::string_view unscaled, int32_t scale, Arena& arena) {
  if (unscaled.empty() || unscaled.size() > longest_binary_decimal) {
    throw Error(sqlstate::out_of_range, concat("a binary decimal must have 1 to ", longest_binary_decimal,
                                               " bytes, not ", unscaled.size()));
  }
  const bool is_negative = (unscaled.front() & 0x80) != 0;
  std::string text = spell_magnitude(unscaled, is_negative);
  if (scale < 0 || scale > largest_plain_scale) {
    text += concat('e', -int64_t{scale});
  } else if (scale > 0) {
    const auto decimals = static_cast<size_t>(scale);
    if (text.size() <= decimals) text.insert(0, decimals + 1 - text.size(), '0');
    text.insert(text.size() - decimals, 1, '.');
  }
  if (is_negative) text.insert(0, 1, '-');
  return arena.copy(text);
}

}  // namespace kafka_stream
