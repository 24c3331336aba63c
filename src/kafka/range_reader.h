#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "kafka/prefetch.h"
#include "kafka/reader.h"
#include "kafka/request.h"

namespace kafka_stream::kafka {

// The offsets from `from` up to, but without, `to`.
struct Range {
  int64_t from = 0;
  int64_t to = 0;

  int64_t width() const { return to - from; }
};

using Ranges = std::map<Partition, Range>;

// Reads given ranges of partitions to their ends, each in order. It never waits for the network, and may be
// dropped at any point. For the main thread only.
class RangeReader {
 public:
  // Opens a client with this tuning. It is called again whenever the size of fetches should change.
  using Connect = std::function<std::shared_ptr<Client>(Properties tuning)>;

  // `prefetch_bytes` is for what is fetched ahead of the chunks.
  RangeReader(Connect connect, size_t prefetch_bytes);

  // For the survey that the ranges come from, which saves a connection.
  const std::shared_ptr<Client>& client() const { return client_; }

  // Gives up any earlier ranges. These must end within their partitions' bounds.
  void start(Ranges ranges);

  // The next chunk, which lasts until the next call. It is empty once all has been read, and there is nothing
  // while it is awaited: then wait for a wakeup. Throws if the brokers are lost or no longer hold a range.
  std::optional<std::span<const Message>> poll(const GatherLimits& limits);

 private:
  using Clock = std::chrono::steady_clock;

  void assign();
  bool note_progress();
  void tune_fetches(bool ran_dry);
  void watch_brokers();
  void check_bounds(const Survey& survey) const;
  Survey unread_partitions() const;

  Connect connect_;
  Prefetch prefetch_;
  const size_t prefetch_bytes_;
  std::shared_ptr<Client> client_;
  std::optional<Reader> reader_;
  Gathered chunk_;
  Ranges unread_;

  size_t taken_since_dry_ = 0;
  size_t bytes_per_message_ = 0;
  bool wants_new_client_ = false;

  std::optional<Request<Survey>> nudge_;
  bool wants_nudge_ = false;
  std::optional<Request<Survey>> check_;
  Clock::time_point check_due_;
};

}  // namespace kafka_stream::kafka
