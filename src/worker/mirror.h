#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kafka/partition.h"
#include "kafka/request.h"
#include "worker/assignment.h"

namespace kafka_stream::worker {

// Copies committed offsets to the stream's consumer_group, for lag monitors. Nothing depends on the copy, so
// a failure is reported and tried again, and holds nothing up.
class Mirror {
 public:
  // The client must have the group as its group.id.
  Mirror(const Assignment& assignment, std::string group, std::shared_ptr<kafka::Client> client)
      : assignment_(assignment), group_(std::move(group)), client_(std::move(client)) {}

  // Call after every batch, and now and then.
  void step(const kafka::Checkpoints& checkpoints);
  // Sends what has not been sent, and awaits no answer.
  void finish(const kafka::Checkpoints& checkpoints) noexcept;

 private:
  void send(const kafka::Checkpoints& checkpoints);
  void report(const Error& error);

  const Assignment& assignment_;
  const std::string group_;
  const std::shared_ptr<kafka::Client> client_;
  std::optional<kafka::Request<bool>> request_;
  kafka::Checkpoints sent_;
  Clock::time_point resend_at_;
  bool has_sent_ = false;
  std::string last_error_;
};

}  // namespace kafka_stream::worker
