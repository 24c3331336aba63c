#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace kafka_stream::worker {

// How many messages a batch may take. It starts small, as nothing is known of the target's speed, and then
// follows what fits in batch_timeout.
class Pace {
 public:
  size_t limit(size_t batch_rows) const { return std::min(limit_, batch_rows); }

  void note_success(size_t messages, std::chrono::duration<double> took,
                    std::chrono::duration<double> timeout) {
    const double fitting = std::min(static_cast<double>(messages) * (timeout / took), largest);
    // A cost that every batch has whatever its size must not drive them down to single messages.
    if (took > timeout) {
      limit_ = std::min(limit_, std::max(static_cast<size_t>(fitting), smallest_for_time));
    } else if (messages >= limit_) {
      limit_ = std::clamp(static_cast<size_t>(fitting), limit_, limit_ * step);
    }
  }

  // The transaction ended before its messages did, and the rest must be decoded again.
  void note_cut_short(size_t done) { limit_ = std::max(done + done / 4, smallest_for_time); }

  void note_failure(size_t messages) { limit_ = std::max<size_t>(std::min(limit_, messages) / step, 1); }

 private:
  static constexpr size_t step = 4;
  static constexpr size_t smallest_for_time = 100;
  static constexpr double largest = 1e8;

  size_t limit_ = 1000;
};

}  // namespace kafka_stream::worker
