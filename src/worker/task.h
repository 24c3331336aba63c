#pragma once

#include <optional>

#include "kafka/prefetch.h"
#include "worker/assignment.h"
#include "worker/batcher.h"
#include "worker/health.h"
#include "worker/link.h"
#include "worker/retention.h"

namespace kafka_stream::worker {

// A task's share of its worker.
struct Budget {
  size_t task_count;
  size_t prefetch_bytes;
  size_t gathered_bytes;
  size_t row_bytes;
};

// One stream's share of partitions. Each step does a bounded piece of work, at most one batch, so that the
// tasks of a worker take turns.
class Task {
 public:
  explicit Task(Assignment assignment) : assignment_(std::move(assignment)), health_(assignment_) {}

  const Assignment& assignment() const { return assignment_; }

  // Returns when it next needs a step, if nothing wakes the process before.
  Clock::time_point step(const Budget& budget);

 private:
  void read_settings();
  Clock::time_point step_link(const Budget& budget);
  Clock::time_point judge_link();
  Clock::time_point step_consumer(kafka::Consumer& consumer, const Budget& budget);
  void encourage_fetching(const kafka::Consumer& consumer);
  Clock::time_point back_off(const Error& error);
  void drop_link();
  void fail(const catalog::Failure& failure);

  const Assignment assignment_;
  Health health_;
  bool is_finished_ = false;
  std::optional<Batcher> batcher_;
  std::optional<Retention> retention_;

  std::optional<Link> link_;
  // Kept between links, so that an outage does not cost a new token or ticket at every try.
  std::shared_ptr<kafka::Login> login_;
  Clock::time_point connect_at_;
  LossMemory losses_;
  kafka::Prefetch prefetch_;
  size_t held_when_last_seen_ = 0;
  size_t taken_since_encouraging_ = 0;
};

}  // namespace kafka_stream::worker
