#pragma once

#include <chrono>
#include <cstdint>
#include <deque>

#include "catalog/horizon.h"

namespace kafka_stream::worker {

// The versions of a task's offsets that an old snapshot keeps from being removed. Every commit steps over all
// of them, and adds more. A pause in proportion to their number keeps that to a small share of a core, and
// lets them grow only with the square root of the snapshot's age.
class DeadVersions {
 public:
  void note_commit(catalog::Horizon horizon, size_t offsets_moved) {
    for (; !runs_.empty() && runs_.front().last_transaction < horizon.oldest_needed; runs_.pop_front())
      count_ -= runs_.front().count;
    // Runs grow with the total, so that a week of commits makes only a few hundred.
    if (runs_.empty() || runs_.back().count > count_ / 16) runs_.emplace_back();
    runs_.back() = {horizon.current, runs_.back().count + offsets_moved};
    count_ += offsets_moved;
  }

  size_t count() const { return count_; }
  std::chrono::microseconds pause() const { return static_cast<int64_t>(count_) * pause_for_each; }

 private:
  static constexpr std::chrono::microseconds pause_for_each{2};

  struct Run {
    uint64_t last_transaction = 0;
    size_t count = 0;
  };

  std::deque<Run> runs_;
  size_t count_ = 0;
};

}  // namespace kafka_stream::worker
