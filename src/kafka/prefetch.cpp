#include "kafka/prefetch.h"

#include <librdkafka/rdkafka.h>

#include <algorithm>

namespace kafka_stream::kafka {
namespace {

constexpr size_t largest_fetch = size_t{1} << 20;
constexpr size_t fetch_step = 4;
constexpr size_t uneven_rounds = 4;
constexpr int starved_batches_to_grow = 4;

}  // namespace

bool full_queue_stalls() {
  return rd_kafka_version() < 0x020200ff;
}

bool Prefetch::set_budget(size_t bytes) {
  // Halving and doubling, so that streams coming and going seldom disturb their worker's other streams.
  const size_t before = budget_;
  if (budget_ == 0 || bytes >= 2 * budget_) budget_ = bytes;
  while (budget_ > bytes) budget_ /= 2;
  return budget_ != before;
}

bool Prefetch::observe(const Observation& seen) {
  const size_t cost = seen.bytes_per_message + queued_message_overhead;
  starved_batches_ = seen.is_starved ? starved_batches_ + 1 : 0;
  // A starved batch has taken at least one whole round of fetches, which bounds what a round unpacks to. If
  // it took many, one may still be several times their average.
  const size_t intake =
      seen.gathered_messages * cost / std::max<size_t>(seen.fetch_rounds / uneven_rounds, 1);
  largest_intake_ = seen.is_starved ? std::max(largest_intake_, intake) : 0;
  const size_t room_to_grow = budget_ / 2 / std::max<size_t>(largest_intake_, 1);

  if (seen.queued_messages * cost > budget_ && (fetch_bytes_ > smallest_fetch || cost > 2 * message_cost_)) {
    fetch_bytes_ = std::max(fetch_bytes_ / fetch_step, smallest_fetch);
  } else if (starved_batches_ >= starved_batches_to_grow && room_to_grow >= fetch_step &&
             (fetch_bytes_ < largest_fetch || fetch_step * cost < message_cost_)) {
    fetch_bytes_ = std::min(fetch_bytes_ * room_to_grow, largest_fetch);
  } else {
    if (starved_batches_ >= starved_batches_to_grow) largest_intake_ = starved_batches_ = 0;
    return false;
  }
  // librdkafka does not count keys and headers towards its limit in bytes, so the count must allow for them.
  message_cost_ = std::max(cost, 2 * queued_message_overhead);
  starved_batches_ = 0;
  largest_intake_ = 0;
  return true;
}

Properties Prefetch::properties() const {
  // Half of the budget is for the queue, and half for the fetch that lands when it is nearly full.
  const size_t queue_bytes = budget_ / 2;
  const std::string fetch = std::to_string(fetch_bytes_);
  Properties properties{
      {"fetch.max.bytes", fetch},
      {"fetch.message.max.bytes", fetch},
      {"queued.min.messages", std::to_string(std::clamp<size_t>(queue_bytes / message_cost_, 1, 1'000'000))},
      {"queued.max.messages.kbytes", std::to_string(std::clamp<size_t>(queue_bytes / 2 >> 10, 1, 1 << 20))},
  };
  if (!full_queue_stalls()) properties["fetch.queue.backoff.ms"] = "10";
  return properties;
}

}  // namespace kafka_stream::kafka
