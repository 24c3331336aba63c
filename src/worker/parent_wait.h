#pragma once

#include <algorithm>
#include <chrono>
#include <span>

#include "base/message.h"
#include "kafka/partition.h"

namespace kafka_stream::worker {

// A change event that violates a foreign key waits, as the other table's stream may be behind. The messages
// that are held behind it wait too, and so do not each need a minute of their own.
class ParentWait {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::minutes longest{1};

  // The first of `held` has violated a foreign key.
  void note_violation(std::span<const Message> held, TimePoint now) {
    if (has_waited(held.front())) return;
    since_ = now;
    last_held_.clear();
    for (const Message& message : held) last_held_[kafka::partition_of(message)] = message.offset;
  }

  // How many messages at the start have waited for long enough.
  size_t overdue(std::span<const Message> messages, TimePoint now) const {
    if (now - since_ < longest) return 0;
    const auto is_waiting = [this](const Message& message) { return has_waited(message); };
    return std::find_if_not(messages.begin(), messages.end(), is_waiting) - messages.begin();
  }

 private:
  bool has_waited(const Message& message) const {
    const auto last = last_held_.find(kafka::partition_of(message));
    return last != last_held_.end() && message.offset <= last->second;
  }

  TimePoint since_;
  kafka::Offsets last_held_;
};

}  // namespace kafka_stream::worker
