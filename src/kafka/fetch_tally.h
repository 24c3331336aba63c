#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace kafka_stream::kafka {

// Counts the fetches that brokers answer, on librdkafka's threads.
class FetchTally {
 public:
  using Clock = std::chrono::steady_clock;

  void note(int32_t broker, size_t bytes, Clock::time_point now = Clock::now());

  // How many rounds have come since the last call, if a round is an average answer from each broker. So a
  // broker that often answers with next to nothing does not make another's large answers seem small.
  size_t take_rounds();

  // The longest time between two answers of one broker that has ended since the last call.
  Clock::duration take_longest_pause() { return longest_pause_.exchange({}); }

 private:
  struct Broker {
    std::atomic<size_t> answers;
    std::atomic<size_t> bytes;
    std::atomic<Clock::time_point> answered_at;
  };

  std::array<Broker, 256> brokers_{};
  std::atomic<Clock::duration> longest_pause_{};
};

}  // namespace kafka_stream::kafka
