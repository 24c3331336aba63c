#include "kafka/sampler.h"

#include <algorithm>
#include <tuple>

namespace kafka_stream::kafka {
namespace {

// Even one message of a partition costs a whole batch of its producer's, which is often a megabyte.
constexpr size_t partitions_read_at_first = 32;
constexpr int64_t reach_step = 4;
constexpr GatherLimits chunk_limits{1000, size_t{1} << 20};
constexpr size_t most_dropped_bytes = size_t{16} << 20;

Message copy_into(Arena& arena, Message message) {
  const auto copy = [&](std::optional<std::string_view>& bytes) {
    if (bytes) bytes = arena.copy(*bytes);
  };
  message.topic = arena.copy(message.topic);
  copy(message.key);
  copy(message.value);
  std::vector<Header> headers(message.headers.begin(), message.headers.end());
  for (Header& header : headers) {
    header.name = arena.copy(header.name);
    copy(header.value);
  }
  message.headers = arena.copy(std::span<const Header>(headers));
  return message;
}

}  // namespace

Sampler::Sampler(RangeReader& reader, const Ranges& ranges, End end, const GatherLimits& limits)
    : reader_(reader), end_(end), limits_(limits), reserve_(ranges.begin(), ranges.end()) {
  std::erase_if(reserve_, [](const auto& entry) { return entry.second.width() <= 0; });
  // Each topic gets a turn before any gets a second.
  std::stable_sort(reserve_.begin(), reserve_.end(), [](const auto& left, const auto& right) {
    return left.first.number < right.first.number;
  });
}

std::optional<Sample> Sampler::poll(const std::function<void()>& pause) {
  while (is_in_round_ || (!sample_.is_cut_short && begin_round())) {
    const std::optional<std::span<const Message>> chunk = reader_.poll(chunk_limits);
    if (!chunk) return std::nullopt;
    for (const Message& message : *chunk) take(message);
    if (chunk->empty() || has_found_enough()) end_round();
    if (dropped_bytes_ > most_dropped_bytes) repack();
    pause();
  }
  return finish();
}

bool Sampler::begin_round() {
  size_t most = 0;
  for (const auto& [partition, share] : shares_) most += std::min(share.most(), limits_.messages);
  while (!reserve_.empty() && (shares_.size() < partitions_read_at_first || most < limits_.messages)) {
    Share& share = shares_[reserve_.front().first];
    share.unread = reserve_.front().second;
    most += std::min(share.most(), limits_.messages);
    reserve_.pop_front();
  }

  const size_t each = even_share();
  Ranges ranges;
  for (auto& [partition, share] : shares_) {
    share.wanted = std::max(std::min(each, share.most()), share.held.size()) - share.held.size();
    if (share.wanted == 0) continue;
    const auto wanted = static_cast<int64_t>(share.wanted);
    const Range unread = share.unread;
    const int64_t width = share.offsets_per_message > unread.width() / wanted
                              ? unread.width()
                              : wanted * share.offsets_per_message;
    share.reading =
        end_ == End::First ? Range{unread.from, unread.from + width} : Range{unread.to - width, unread.to};
    ranges[partition] = share.reading;
  }
  is_in_round_ = !ranges.empty();
  reader_.start(std::move(ranges));
  return is_in_round_;
}

// The least number that gives enough, if each partition gives that many or all that it can.
size_t Sampler::even_share() const {
  std::vector<size_t> sizes;
  sizes.reserve(shares_.size());
  for (const auto& [partition, share] : shares_) sizes.push_back(share.most());
  std::sort(sizes.begin(), sizes.end());
  size_t left = limits_.messages;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const size_t sharers = sizes.size() - i;
    const size_t each = (left + sharers - 1) / sharers;
    if (sizes[i] >= each) return each;
    left -= sizes[i];
  }
  return limits_.messages;
}

void Sampler::take(const Message& message) {
  Share& share = shares_.at(partition_of(message));
  if (share.found.size() == share.wanted) {
    if (end_ == End::First) return;
    bytes_ -= size_of(share.found.front());
    dropped_bytes_ += size_of(share.found.front());
    share.found.pop_front();
  }
  sample_.is_cut_short = sample_.is_cut_short || bytes_ >= limits_.bytes;
  if (sample_.is_cut_short) return;
  share.found.push_back(copy_into(*sample_.arena, message));
  bytes_ += size_of(message);
}

// Which messages are the last of a range shows only at its end.
bool Sampler::has_found_enough() const {
  const auto is_full = [](const auto& entry) { return entry.second.found.size() == entry.second.wanted; };
  return sample_.is_cut_short || (end_ == End::First && std::all_of(shares_.begin(), shares_.end(), is_full));
}

void Sampler::end_round() {
  is_in_round_ = false;
  for (auto& [partition, share] : shares_) {
    if (share.wanted == 0) continue;
    const bool is_full = share.found.size() == share.wanted;
    if (end_ == End::First) {
      share.unread.from = is_full ? share.found.back().offset + 1 : share.reading.to;
    } else {
      share.unread.to = is_full ? share.found.front().offset : share.reading.from;
    }
    if (!is_full)
      share.offsets_per_message = std::min(share.reading.width(), INT64_MAX / reach_step) /
                                  static_cast<int64_t>(share.wanted) * reach_step;
    share.held.insert(end_ == End::First ? share.held.end() : share.held.begin(), share.found.begin(),
                      share.found.end());
    share.found.clear();
  }
}

// From the partitions that gave most, the messages that are furthest in time from the wanted end.
void Sampler::drop_surplus() {
  const auto rank = [&](const auto& entry) {
    const std::deque<Message>& held = entry.second.held;
    if (held.empty()) return std::tuple(size_t{0}, int64_t{0});
    return std::tuple(held.size(), end_ == End::First ? held.back().timestamp_ms.value_or(0)
                                                      : -held.front().timestamp_ms.value_or(0));
  };
  size_t count = 0;
  for (const auto& [partition, share] : shares_) count += share.held.size();
  for (; count > limits_.messages; --count) {
    std::deque<Message>& held =
        std::max_element(shares_.begin(), shares_.end(), [&](const auto& left, const auto& right) {
          return rank(left) < rank(right);
        })->second.held;
    held.erase(end_ == End::First ? held.end() - 1 : held.begin());
  }
}

void Sampler::repack() {
  auto packed = std::make_unique<Arena>();
  for (auto& [partition, share] : shares_) {
    for (std::deque<Message>* messages : {&share.held, &share.found}) {
      for (Message& message : *messages) message = copy_into(*packed, message);
    }
  }
  sample_.arena = std::move(packed);
  dropped_bytes_ = 0;
}

Sample Sampler::finish() {
  drop_surplus();
  for (const auto& [partition, share] : shares_)
    sample_.messages.insert(sample_.messages.end(), share.held.begin(), share.held.end());
  return std::move(sample_);
}

}  // namespace kafka_stream::kafka
