#pragma once

#include <optional>

#include "kafka/consumer.h"
#include "load/load.h"
#include "worker/assignment.h"
#include "worker/dead_versions.h"
#include "worker/health.h"
#include "worker/novelty.h"
#include "worker/pace.h"
#include "worker/parent_wait.h"

namespace kafka_stream::worker {

struct BatchReport {
  int64_t rows = 0;
  int64_t bytes = 0;
  bool consumer_is_stale = false;  // It may no longer agree with the stored offsets.
};

// Decides when a task's batches are due and how large they are, commits them, and answers their errors.
class Batcher {
 public:
  Batcher(const Assignment& assignment, Health& health, Options options)
      : assignment_(assignment), health_(health), options_(std::move(options)) {}

  kafka::GatherLimits limits(size_t byte_budget) const;
  Clock::time_point due_at(bool is_full) const;

  // Tries one batch, and meanwhile gathers the next if `read_ahead` has its limits, as it has when
  // the batch is full.
  // Throws Failed or Superseded.
  BatchReport load(kafka::Consumer& consumer, const std::optional<kafka::GatherLimits>& read_ahead,
                   size_t row_bytes);

 private:
  void mark_start(bool is_finished);
  LoadResult commit(kafka::Consumer& consumer, BatchPlan plan);
  void note_dead_versions(catalog::Horizon horizon, size_t offsets_moved);
  std::optional<Oid> table_on_nodes();
  void stop_at(const Message& message, const WriteOutcome& outcome);
  void await_parent(std::span<const Message> held, Error violation);
  void await_schema(const SchemaUnavailable& unavailable);
  void retry_after(const Error& error);

  const Assignment& assignment_;
  Health& health_;
  const Options options_;
  Pace pace_;
  Novelty novelty_;
  ParentWait parent_wait_;
  DeadVersions dead_versions_;
  bool has_warned_of_snapshot_ = false;
  Clock::time_point last_partial_commit_at_;
  Clock::time_point retry_at_;
  Clock::duration last_write_time_{};
  bool has_started_ = false;
  bool has_survived_ = false;
  bool writes_to_nodes_ = false;
  int64_t rejections_in_a_row_ = 0;
  int unknown_errors_in_a_row_ = 0;
  int schema_polls_ = 0;
};

}  // namespace kafka_stream::worker
