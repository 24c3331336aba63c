#include "worker/mirror.h"

#include <utility>

#include "catalog/events.h"
#include "kafka/groups.h"
#include "pg/guard.h"

namespace kafka_stream::worker {
namespace {

// Kafka forgets the offsets of a group that has not committed for some days.
constexpr std::chrono::minutes refresh_period{10};
constexpr std::chrono::seconds retry_period{2};

}  // namespace

void Mirror::step(const kafka::Checkpoints& checkpoints) {
  try {
    if (request_ && !request_->poll()) return;
    if (request_) last_error_.clear();
  } catch (const Error& error) {
    resend_at_ = Clock::now() + retry_period;
    request_.reset();
    report(error);
  }
  request_.reset();
  if (Clock::now() < resend_at_ && (checkpoints == sent_ || !last_error_.empty())) return;
  // The first is sent twice, in case the last link's final one overtakes it.
  resend_at_ =
      Clock::now() + (std::exchange(has_sent_, true) ? Clock::duration(refresh_period) : retry_period);
  send(checkpoints);
}

void Mirror::finish(const kafka::Checkpoints& checkpoints) noexcept {
  try {
    if (checkpoints != sent_) send(checkpoints);
  } catch (const std::exception&) {
    // The group stays a batch behind until the stream next starts.
  }
}

void Mirror::send(const kafka::Checkpoints& checkpoints) {
  sent_ = checkpoints;
  kafka::Offsets offsets;
  for (const auto& [partition, checkpoint] : checkpoints) offsets[partition] = checkpoint.next_offset;
  request_.emplace(client_, [group = group_, offsets](kafka::Client& client) {
    commit_offsets(client, group, offsets);
    return true;
  });
}

void Mirror::report(const Error& error) {
  if (std::exchange(last_error_, error.message) == error.message) return;
  const std::string message = concat("could not copy its offsets to its consumer_group: ", error.describe());
  pg::report(WARNING, concat("Kafka stream ", in_quotes(assignment_.stream), " ", message));
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    catalog::record_event(stream.name, "error", message);
  });
}

}  // namespace kafka_stream::worker
