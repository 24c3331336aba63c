#pragma once

#include "pg/server.h"

#include <optional>
#include <string>
#include <vector>

#include "pg/datum.h"

// The rows of the outbox. Nothing here checks rights.
namespace kafka_stream::catalog {

// Its rows are published in the order of their ids.
struct OutboxQueue {
  std::string profile;
  std::string topic;
};

struct OutboxRow {
  int64_t id = 0;
  int32_t messages = 0;
  std::optional<std::string> subject;
  std::string schema;
  std::string payload;
};

void add_to_outbox(const OutboxQueue& queue, Oid owner, const OutboxRow& row);

std::vector<std::string> profiles_with_backlog();
// Those that are held too.
std::vector<std::string> profiles_with_outbox();
std::vector<std::string> topics_with_backlog(const std::string& profile);

// The first rows, up to about `byte_limit` of memory while they are being produced, and at least one.
std::vector<int64_t> first_outbox_rows(const OutboxQueue& queue, size_t byte_limit);
// Those of the current role, or of all.
std::vector<int64_t> lock_outbox_rows(const OutboxQueue& queue, bool of_all_roles,
                                      std::optional<pg::Timestamp> written_before);
std::vector<OutboxRow> read_outbox_rows(const OutboxQueue& queue, const std::vector<int64_t>& ids);
// Stores its messages and payload, or deletes it if it has none.
void rewrite_outbox_row(const OutboxQueue& queue, const OutboxRow& row);

// The last row that the queue has now. The result is 0 if it has none.
int64_t last_outbox_row(const OutboxQueue& queue);
bool has_outbox_rows_through(const OutboxQueue& queue, int64_t id);
bool has_uncommitted_outbox_rows(const OutboxQueue& queue);
// What last held up the queue, if anything.
std::optional<std::string> outbox_error(const OutboxQueue& queue);

// For DDL on a profile. Forgetting is refused while it has a backlog.
void rename_outbox(const std::string& old_profile, const std::string& new_profile);
void forget_outbox(const std::string& profile);

}  // namespace kafka_stream::catalog
