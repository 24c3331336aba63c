#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/arena.h"
#include "base/message.h"
#include "kafka/client.h"
#include "kafka/data_loss.h"
#include "kafka/partition.h"

namespace kafka_stream::kafka {

struct Advance {
  int64_t from_offset;
  Checkpoint to;
};

using Advances = std::map<Partition, Advance>;

// Reads assigned partitions from their checkpoints, and holds the messages until they are released.
class Consumer {
 public:
  Consumer(std::shared_ptr<Client> client, const Checkpoints& checkpoints, const Survey& survey);

  // Takes what has been fetched, without waiting. Returns whether it stopped at a limit. Once some of the
  // messages are released, it takes no more until all are.
  bool gather(size_t message_limit, size_t byte_limit);

  std::span<const Message> messages() const { return std::span(messages_).subspan(released_); }

  // Where the partitions stand once the first `count` messages are done with. A partition can advance with
  // no message, past transaction markers, aborted messages and compacted ones.
  Advances advances(size_t count) const;
  void release(size_t count, const Advances& advances);

  // Nothing is read after either of these. The messages from before it are good.
  const std::optional<Error>& failure() const { return failure_; }
  const std::optional<DataLoss>& rewritten() const { return rewritten_; }

  size_t prefetched_messages() const;
  size_t bytes_per_message() const;
  // The partitions in which the survey shows messages beyond those gathered.
  Survey unread(const Survey& survey) const;
  bool is_caught_up(const Partition& partition, const Bounds& bounds) const;

 private:
  struct Cursor {
    const Partition* partition = nullptr;
    Checkpoint released;
    int64_t read_to = 0;
    Bounds bounds_at_start;
    bool must_recognise_last_message = false;
  };

  void accept(const rd_kafka_message_t& delivery);
  void accept_event(const rd_kafka_message_t& event);
  bool is_new(Cursor& cursor, const Message& message);
  Cursor* cursor_of(const rd_kafka_message_t& delivery);
  Message copy_message(const rd_kafka_message_t& delivery, const Cursor& cursor);

  std::shared_ptr<Client> client_;
  std::map<Partition, Cursor> cursors_;
  const rd_kafka_topic_t* last_topic_ = nullptr;
  Cursor* last_cursor_ = nullptr;

  Arena arena_;
  std::vector<Message> messages_;
  std::vector<const Cursor*> message_cursors_;
  size_t released_ = 0;
  size_t gathered_bytes_ = 0;

  std::optional<Error> failure_;
  std::optional<DataLoss> rewritten_;
};

}  // namespace kafka_stream::kafka
