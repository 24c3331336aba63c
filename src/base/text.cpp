#include "base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kafka_stream {
namespace {

constexpr size_t longest_quotation = 120;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    size_t diagonal = costs[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t best = std::min({costs[i] + 1, costs[i + 1] + 1, diagonal + (letter == to[i] ? 0 : 1)});
      diagonal = std::exchange(costs[i + 1], best);
    }
  }
  return costs.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  const std::string_view shown = clip(text, longest_quotation);
  return concat('"', shown, shown.size() < text.size() ? "...\"" : "\"");
}

std::string_view clip(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  for (int step = 0; step < 3 && limit > 0 && continues_character(text[limit]); ++step) --limit;
  return text.substr(0, limit);
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_ascii(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const size_t end = text.find(separator);
    parts.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string wanted = lower_ascii(clip(word, longest_quotation));
  return *std::min_element(candidates.begin(), candidates.end(), [&](auto left, auto right) {
    return edit_distance(wanted, left) < edit_distance(wanted, right);
  });
}

}  // namespace kafka_stream
