#include "kafka/fetch_tally.h"

namespace kafka_stream::kafka {

void FetchTally::note(int32_t broker, size_t bytes, Clock::time_point now) {
  Broker& tally = brokers_[static_cast<uint32_t>(broker) % brokers_.size()];
  ++tally.answers;
  tally.bytes += bytes;
  const Clock::time_point before = tally.answered_at.exchange(now);
  if (before == Clock::time_point()) return;
  Clock::duration longest = longest_pause_;
  while (now - before > longest && !longest_pause_.compare_exchange_weak(longest, now - before)) {
  }
}

size_t FetchTally::take_rounds() {
  size_t all_bytes = 0;
  size_t bytes_per_round = 0;
  for (Broker& broker : brokers_) {
    const size_t answers = broker.answers.exchange(0);
    if (answers == 0) continue;
    const size_t bytes = broker.bytes.exchange(0);
    all_bytes += bytes;
    bytes_per_round += bytes / answers;
  }
  return bytes_per_round == 0 ? 0 : all_bytes / bytes_per_round;
}

}  // namespace kafka_stream::kafka
