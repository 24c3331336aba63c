#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace kafka_stream::kafka {

// Counts the fetches that brokers answer, on librdkafka's threads.
class FetchTally {
 public:
  void note(int32_t broker, size_t bytes) {
    Broker& tally = brokers_[static_cast<uint32_t>(broker) % brokers_.size()];
    ++tally.answers;
    tally.bytes += bytes;
  }

  // How many rounds have come since the last call, if a round is an average answer from each broker. So a
  // broker that often answers with next to nothing does not make another's large answers seem small.
  size_t take_rounds();

 private:
  struct Broker {
    std::atomic<size_t> answers;
    std::atomic<size_t> bytes;
  };

  std::array<Broker, 256> brokers_{};
};

}  // namespace kafka_stream::kafka
