#pragma once

#include <algorithm>

namespace kafka_stream::worker {

// Whether a stream's keys keep being new, so that looking for them first is wasted. A wrong guess wastes an
// insert and leaves its dead rows, so each one makes the next harder to earn.
class Novelty {
 public:
  bool expects_new_keys() const { return new_batches_ >= batches_needed_; }

  void note_batch(bool has_met_stored_key) {
    if (has_met_stored_key && expects_new_keys())
      batches_needed_ = std::min(4 * batches_needed_, most_needed);
    new_batches_ = has_met_stored_key ? 0 : std::min(new_batches_ + 1, most_needed);
  }

 private:
  static constexpr int most_needed = 1024;

  int new_batches_ = 0;
  int batches_needed_ = 3;
};

}  // namespace kafka_stream::worker
