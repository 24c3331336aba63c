#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <variant>

#include "publish/connection.h"

namespace kafka_stream::publish {

// Publishes one profile's outbox. Its topics take turns, a Kafka transaction each, so one's trouble is its
// own.
class Publisher {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Publisher(Oid profile) : profile_(profile) {}

  // Something has been written, discarded or resumed.
  void wake() { look_at_ = {}; }
  // Does a bounded piece of work. Returns when it next needs a step, if nothing wakes the process before.
  Clock::time_point step(size_t byte_budget);
  // Whether there is nothing to do until it is woken.
  bool is_idle() const { return look_at_ == never; }

 private:
  static constexpr Clock::time_point never = Clock::time_point::max();

  using Schema = std::pair<std::string, std::string>;  // Its subject and its text.

  struct Backoff {
    void fail(Clock::duration time_taken);

    int failures = 0;
    Clock::time_point until;
  };

  struct Topic {
    Backoff backoff;
    size_t chunk_bytes = kafka::no_chunks;
    Schema registering;
    std::optional<kafka::Request<std::variant<int32_t, Error>>> registration;
  };

  struct Turn {
    std::string topic;
    Clock::time_point started_at = Clock::now();
    std::optional<kafka::Request<std::variant<kafka::Destination, Error>>> surveying = std::nullopt;
    bool has_rows = false;
    bool has_reported_standby = false;
  };

  Clock::time_point advance(size_t byte_budget);
  void look();
  void step_turn(Turn& turn, size_t byte_budget);
  void claim(Turn& turn, const kafka::Destination& destination, size_t byte_budget);
  void end_turn(const Turn& turn, const std::optional<kafka::Refusal>& refusal);
  void register_schema(Topic& topic, Schema schema);
  void poll_registrations();
  void fail_topic(const std::string& topic, const Error& error, Clock::duration time_taken = {});
  void report(const std::string& topic, const std::string& error) const;
  void disconnect();

  const Oid profile_;
  std::optional<Connection> connection_;
  Backoff backoff_;
  Clock::time_point look_at_;
  std::map<std::string, Topic> topics_;
  std::string last_topic_;
  std::optional<Turn> turn_;
  std::map<Schema, int32_t> schema_ids_;
  size_t unvacuumed_bytes_ = 0;
  size_t index_bytes_ = 0;
  bool has_reported_hold_ = false;
};

}  // namespace kafka_stream::publish
