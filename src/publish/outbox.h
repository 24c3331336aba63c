#pragma once

#include "pg/server.h"

#include <optional>
#include <string>

#include "kafka/outgoing.h"

namespace kafka_stream::publish {

// What fits in a batch of Kafka's default max.message.bytes.
inline constexpr size_t default_largest_message = 1'048'000;

struct AvroSubject {
  std::string subject;
  std::string schema;
};

struct Destination {
  std::string profile;
  std::string topic;
  // With this, values are bare Avro datums. The publisher registers the schema and frames them.
  std::optional<AvroSubject> avro = std::nullopt;
  size_t largest_message = default_largest_message;
};

using kafka::Outgoing;

// Writes one statement's messages to the outbox, in the caller's transaction. Call add() and finish() only
// from that statement, so that they share its subtransaction. Dropping it unfinished calls nothing.
class OutboxWriter {
 public:
  // Refuses a `user` who may not use the profile. The messages are that role's.
  OutboxWriter(Destination destination, Oid user);

  // Copies the message, or refuses it if Kafka would.
  void add(const Outgoing& message);
  // Writes what add() has kept back. More may be added afterwards.
  void finish();

 private:
  const Destination destination_;
  const Oid user_;
  Oid profile_;
  std::string packed_;
  int32_t count_ = 0;
};

// Called after each write. The layer of the workers sets it, to wake the profile's publisher at commit.
extern void (*after_write)(Oid profile);

}  // namespace kafka_stream::publish
