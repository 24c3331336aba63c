#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "kafka/reader.h"

namespace kafka_stream::kafka {

struct Advance {
  int64_t from_offset;
  Checkpoint to;
};

using Advances = std::map<Partition, Advance>;

// Holds a task's messages from when they are read until they are released, and knows where that leaves each
// partition.
class Consumer {
 public:
  Consumer(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey);

  // Takes what has been fetched, without waiting. Returns whether it has all that it should take. Once some
  // of the messages are released, it takes no more until all are.
  bool gather(const GatherLimits& limits);

  // Runs `work`. From when that calls read_ahead() until it returns, another thread gathers the next batch,
  // and only messages(), checkpoints() and advances() may be used.
  void allowing_read_ahead(const std::function<void()>& work);
  void read_ahead(const GatherLimits& limits);

  std::span<const Message> messages() const { return std::span(current_->messages).subspan(released_); }

  // Where the partitions stand, short of the messages that are held.
  const Checkpoints& checkpoints() const { return released_to_; }
  // Where the partitions stand once the first `count` messages are done with.
  Advances advances(size_t count) const;
  void release(size_t count, const Advances& advances);

  const std::optional<Error>& failure() const { return current_->failure; }
  const std::optional<DataLoss>& rewritten() const { return current_->rewritten; }
  bool has_leader_moved() const { return current_->has_leader_moved; }

  size_t prefetched_messages() const { return reader_.prefetched_messages(); }
  size_t take_fetch_rounds() { return reader_.take_fetch_rounds(); }
  size_t bytes_per_message() const;
  // The partitions in which the survey shows messages beyond those gathered.
  Survey unread(const Survey& survey) const;

 private:
  void stop_reading_ahead();

  Reader reader_;
  Checkpoints released_to_;
  std::unique_ptr<Gathered> current_ = std::make_unique<Gathered>();
  std::unique_ptr<Gathered> ahead_ = std::make_unique<Gathered>();
  bool has_read_ahead_ = false;
  std::future<void> reading_ahead_;
  std::atomic<bool> must_stop_reading_ = false;
  size_t released_ = 0;
};

}  // namespace kafka_stream::kafka
