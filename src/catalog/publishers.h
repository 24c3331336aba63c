#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/outbox.h"

// How far each profile's outbox has been published. Nothing here checks rights.
namespace kafka_stream::catalog {

struct PublisherState {
  std::string id;
  int64_t epoch = 0;
  int64_t batches = 0;
  std::optional<std::string> last_batch;
  // Claimed, and perhaps in Kafka.
  std::optional<std::string> batch;
  std::optional<std::string> batch_topic;
  bool batch_has_rows = false;
  bool has_old_rows = false;
};

// Why the outbox is held, if it is.
std::optional<std::string> outbox_hold(const std::string& profile);

// Starts a new epoch. The changes that follow throw, and change nothing, under any but the latest.
PublisherState begin_epoch(const std::string& profile);
// Returns the new batch's id.
std::string claim_batch(const OutboxQueue& queue, int64_t epoch, const std::vector<int64_t>& rows);
void release_batch(const std::string& profile, int64_t epoch);
// Deletes its rows.
void finish_batch(const std::string& profile, int64_t epoch);
void hold_outbox(const std::string& profile, int64_t epoch, const std::string& reason, bool doubts_all_rows);

// Ends a hold. Returns the number of messages that may have been published already.
int64_t resume_outbox(const std::string& profile, bool discards_doubtful);

// An empty topic stands for the whole profile. Returns whether that is news.
bool record_outbox_error(const OutboxQueue& queue, const std::string& error);
void clear_outbox_error(const OutboxQueue& queue);

}  // namespace kafka_stream::catalog
