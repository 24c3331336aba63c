#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kafka_stream {

// Joins strings, characters and numbers.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<typename Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& part : parts) {
    text += concat(before, part);
    before = separator;
  }
  return text;
}

// Decimal digits with an optional minus sign, and nothing else.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// For messages: in double quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// At most `limit` bytes, ending between two UTF-8 characters.
std::string_view clip(std::string_view text, size_t limit);

std::string_view trim(std::string_view text);
std::string lower_ascii(std::string_view text);

// The trimmed parts between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// The candidate that is fewest edits away from `word`.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace kafka_stream
