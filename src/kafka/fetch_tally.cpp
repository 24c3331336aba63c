#include "kafka/fetch_tally.h"

namespace kafka_stream::kafka {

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
