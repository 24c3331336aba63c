#pragma once

#include <cstddef>

#include "kafka/settings.h"

namespace kafka_stream::kafka {

// What librdkafka spends on a queued message besides its bytes.
inline constexpr size_t queued_message_overhead = 400;

// Whether a full queue stops fetching for a second, or until the next request to that broker. From librdkafka
// 2.2 on, a setting shortens the pause.
bool full_queue_stalls();

// Keeps what librdkafka reads ahead within a budget of memory.
//
// Its own limits are checked only between fetches, and a fetch is limited by its compressed size, which says
// little about what it unpacks to. So fetches start small, grow while they are what holds a stream back, and
// shrink when the queue overshoots. The limits are fixed for a client's life: a change needs a new client.
class Prefetch {
 public:
  struct Observation {
    size_t queued_messages;
    size_t gathered_messages;
    size_t bytes_per_message;
    bool is_starved;          // The queue ran dry while Kafka had more.
    size_t fetch_rounds = 1;  // How many it took to bring the gathered messages.
  };

  // These two return whether properties() has changed enough to be worth a new client.
  bool set_budget(size_t bytes);
  bool observe(const Observation& seen);

  Properties properties() const;

 private:
  // Repetitive data can unpack to several thousand times its size.
  static constexpr size_t smallest_fetch = 2048;

  size_t budget_ = 0;
  size_t fetch_bytes_ = smallest_fetch;
  size_t largest_intake_ = 0;  // Of the starved batches.
  size_t message_cost_ = 2 * queued_message_overhead;
  int starved_batches_ = 0;
};

}  // namespace kafka_stream::kafka
