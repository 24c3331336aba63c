#pragma once

#include <map>
#include <memory>
#include <optional>

#include "catalog/profiles.h"
#include "catalog/publishers.h"
#include "kafka/producer.h"
#include "kafka/request.h"
#include "publish/storage.h"

namespace kafka_stream::publish {

// Thrown when the outbox waits for kafka_outbox_resume.
struct Held : Error {
  explicit Held(const std::string& reason) : Error(sqlstate::wrong_state, reason) {}
};

// Rows of one topic, each with the id of its schema if it has one.
struct Batch {
  std::string topic;
  kafka::Destination destination;
  size_t chunk_bytes = kafka::no_chunks;
  std::vector<std::pair<catalog::OutboxRow, std::optional<int32_t>>> rows;
};

// One epoch of a publisher: the steps that make publishing exactly once. It never waits for the network.
//
//   take over the id, and settle the claim --> claim --> durable --> commit in Kafka, with a mark --> delete
//
// It does not mend itself. After any exception, make a new one.
class Connection {
 public:
  explicit Connection(Oid profile);

  // Returns whether it can take a batch.
  bool poll_ready();

  // Until it has a mark in Kafka, a lost mark could not be told from a batch that never committed. So the
  // first batch must be empty.
  bool is_marked() const { return is_marked_; }
  void claim(Batch batch);
  bool awaits_standby() const { return claimed_.has_value(); }

  struct Outcome {
    std::optional<kafka::Refusal> refusal;
  };
  // Nothing while the claimed batch is on its way.
  std::optional<Outcome> poll_batch();

  const std::shared_ptr<kafka::Client>& client() const { return client_; }
  const catalog::Profile& profile() const { return profile_; }

 private:
  void settle(const std::optional<kafka::Mark>& mark);

  catalog::Profile profile_;
  catalog::PublisherState state_;
  std::shared_ptr<kafka::Client> client_;
  std::shared_ptr<kafka::Client> mark_reader_;
  std::optional<kafka::Request<std::optional<kafka::Mark>>> taking_over_;
  bool is_marked_ = false;
  std::optional<kafka::Transaction> claimed_;
  XLogRecPtr claimed_at_ = InvalidXLogRecPtr;
  std::optional<kafka::Request<Outcome>> committing_;
};

}  // namespace kafka_stream::publish
