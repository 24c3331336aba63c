#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/arena.h"
#include "base/message.h"
#include "kafka/client.h"
#include "kafka/data_loss.h"
#include "kafka/partition.h"

namespace kafka_stream::kafka {

struct GatherLimits {
  size_t messages;
  size_t bytes;
};

// What a message counts for against a limit in bytes.
size_t size_of(const Message& message);

// Consecutive messages, copied out of librdkafka. Partitions are numbered as in Reader::partitions().
struct Gathered {
  bool is_full(const GatherLimits& limits) const {
    return messages.size() >= limits.messages || bytes >= limits.bytes;
  }
  void clear(bool expects_as_many = false);

  Arena arena;
  std::vector<Message> messages;
  std::vector<uint32_t> partition_of;  // For each message.
  size_t bytes = 0;
  // For each partition, where it stands after all of these. That can be past its last message, because of
  // transaction markers, aborted messages and compacted ones.
  std::vector<int64_t> read_to;

  // Nothing is read after any of these. The messages from before it are good.
  std::optional<Error> failure;
  std::optional<DataLoss> rewritten;
  bool has_leader_moved = false;  // No fault, but only a new reader can check the partition.
};

// Reads assigned partitions from their checkpoints, having checked that each is the partition it was.
class Reader {
 public:
  // A partition that is in `ends` is read only as far as that offset, which must lie past its checkpoint.
  Reader(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey,
         const Offsets& ends = {});
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  const std::vector<Partition>& partitions() const { return partitions_; }

  // Adds what has been fetched. With `until`, it waits for more until that is set.
  void read(Gathered& gathered, const GatherLimits& limits, const std::atomic<bool>* until = nullptr);

  size_t prefetched_messages() const;
  size_t take_fetch_rounds() { return client_->take_fetch_rounds(); }

 private:
  struct Start {
    Checkpoint checkpoint;
    Bounds bounds;
    bool must_recognise_last_message;
    int64_t end;
    int32_t broker = -1;  // Where its first message came from.
  };

  void accept(const rd_kafka_message_t& delivery, Gathered& gathered);
  void accept_event(const rd_kafka_message_t& event);
  bool is_from_new_leader(uint32_t partition, const rd_kafka_message_t& delivery);
  void advance(uint32_t partition, int64_t offset);
  void recognise_last_message(uint32_t partition, const Message& message);
  std::optional<uint32_t> partition_of(const rd_kafka_message_t& delivery);

  std::shared_ptr<Client> client_;
  std::vector<Partition> partitions_;  // Sorted.
  std::vector<Start> starts_;
  std::vector<int64_t> read_to_;
  const rd_kafka_topic_t* last_topic_ = nullptr;
  uint32_t last_partition_ = 0;
  std::optional<Error> failure_;
  std::optional<DataLoss> rewritten_;
  bool has_leader_moved_ = false;
};

}  // namespace kafka_stream::kafka
