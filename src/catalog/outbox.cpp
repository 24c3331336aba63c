#include "catalog/outbox.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/query.h"
#include "pg/transaction.h"

extern "C" {
#include "access/xact.h"
}

namespace kafka_stream::catalog {
namespace {

template <typename T>
std::vector<T> first_column(std::vector<Record> records) {
  std::vector<T> column;
  column.reserve(records.size());
  for (Record& record : records) column.push_back(record.next<T>());
  return column;
}

}  // namespace

void add_to_outbox(const OutboxQueue& queue, Oid owner, const OutboxRow& row) {
  query(R"(INSERT INTO kafka_stream.outbox (origin, profile, topic, owner, messages, subject, schema, payload)
           VALUES ((TABLE kafka_stream.this_origin), $1, $2, $3, $4, $5, nullif($6, ''), $7))",
        queue.profile, queue.topic, owner, row.messages, row.subject, row.schema, pg::Bytea{row.payload});
}

std::vector<std::string> profiles_with_backlog() {
  return first_column<std::string>(query(R"(
      SELECT srvname::text FROM pg_foreign_server
      WHERE EXISTS (SELECT FROM kafka_stream.outbox WHERE profile = srvname::text))"));
}

std::vector<std::string> profiles_with_outbox() {
  return first_column<std::string>(
      query("SELECT profile FROM kafka_stream.publishers UNION SELECT profile FROM kafka_stream.outbox"));
}

// This steps through the index, and so takes no longer for a large backlog.
std::vector<std::string> topics_with_backlog(const std::string& profile) {
  return first_column<std::string>(query(R"(
      WITH RECURSIVE found (topic) AS (
          SELECT min(topic) FROM kafka_stream.outbox WHERE profile = $1
          UNION ALL
          SELECT (SELECT min(o.topic) FROM kafka_stream.outbox o WHERE o.profile = $1 AND o.topic > found.topic)
          FROM found WHERE found.topic IS NOT NULL)
      SELECT topic FROM found WHERE topic IS NOT NULL)",
                                         profile));
}

std::vector<int64_t> first_outbox_rows(const OutboxQueue& queue, size_t byte_limit) {
  // librdkafka copies each message, and keeps some 200 bytes beside it.
  return first_column<int64_t>(query(R"(
      SELECT id FROM (
          SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before
          FROM (SELECT id, 2::bigint * octet_length(payload) + 200 * messages + coalesce(octet_length(schema), 0)
                FROM kafka_stream.outbox WHERE profile = $1 AND topic = $2 ORDER BY id LIMIT 5000) head (id, bytes)
      ) summed WHERE before <= $3 ORDER BY id)",
                                     queue.profile, queue.topic, static_cast<int64_t>(byte_limit)));
}

std::vector<int64_t> lock_outbox_rows(const OutboxQueue& queue, bool of_all_roles,
                                      std::optional<pg::Timestamp> written_before) {
  return first_column<int64_t>(query(R"(
      SELECT id FROM kafka_stream.outbox
      WHERE profile = $1 AND topic = $2 AND ($3 OR pg_has_role($4, owner::oid, 'USAGE'))
        AND written_at < coalesce($5, 'infinity')
      ORDER BY id FOR UPDATE)",
                                     queue.profile, queue.topic, of_all_roles, GetUserId(), written_before));
}

std::vector<OutboxRow> read_outbox_rows(const OutboxQueue& queue, const std::vector<int64_t>& ids) {
  std::vector<OutboxRow> rows;
  for (Record& record : query(R"(SELECT id, messages, subject, schema, payload FROM kafka_stream.outbox
                                 WHERE profile = $1 AND topic = $2 AND id = ANY ($3) ORDER BY id)",
                              queue.profile, queue.topic, ids)) {
    pg::in_memory_context([&] {
      rows.push_back({record.next<int64_t>(), record.next<int32_t>(), record.next_optional<std::string>(),
                      record.next<std::string>(), std::string(record.next<pg::Bytea>().bytes)});
    });
  }
  return rows;
}

void rewrite_outbox_row(const OutboxQueue& queue, const OutboxRow& row) {
  if (row.messages == 0) {
    query("DELETE FROM kafka_stream.outbox WHERE profile = $1 AND topic = $2 AND id = $3", queue.profile,
          queue.topic, row.id);
    return;
  }
  query(
      "UPDATE kafka_stream.outbox SET messages = $4, payload = $5 WHERE profile = $1 AND topic = $2 AND id = "
      "$3",
      queue.profile, queue.topic, row.id, row.messages, pg::Bytea{row.payload});
}

int64_t last_outbox_row(const OutboxQueue& queue) {
  return query("SELECT max(id) FROM kafka_stream.outbox WHERE profile = $1 AND topic = $2", queue.profile,
               queue.topic)
      .at(0)
      .next<int64_t>();
}

bool has_outbox_rows_through(const OutboxQueue& queue, int64_t id) {
  return !query(
              "SELECT FROM kafka_stream.outbox WHERE profile = $1 AND topic = $2 AND id <= $3 ORDER BY id "
              "DESC LIMIT 1",
              queue.profile, queue.topic, id)
              .empty();
}

bool has_uncommitted_outbox_rows(const OutboxQueue& queue) {
  if (!TransactionIdIsValid(GetTopTransactionIdIfAny())) return false;
  const std::vector<int64_t> writers = first_column<int64_t>(
      query("SELECT xmin::text::bigint FROM kafka_stream.outbox WHERE profile = $1 AND topic = $2",
            queue.profile, queue.topic));
  return std::any_of(writers.begin(), writers.end(), TransactionIdIsCurrentTransactionId);
}

std::optional<std::string> outbox_error(const OutboxQueue& queue) {
  std::vector<Record> errors = query(
      "SELECT error FROM kafka_stream.outbox_errors WHERE profile = $1 AND topic IN ('', $2) ORDER BY topic",
      queue.profile, queue.topic);
  return errors.empty() ? std::nullopt : errors.front().next_optional<std::string>();
}

void rename_outbox(const std::string& old_profile, const std::string& new_profile) {
  query(R"(WITH publisher AS (UPDATE kafka_stream.publishers SET profile = $2 WHERE profile = $1),
                errors AS (UPDATE kafka_stream.outbox_errors SET profile = $2 WHERE profile = $1)
           UPDATE kafka_stream.outbox SET profile = $2 WHERE profile = $1)",
        old_profile, new_profile);
}

void forget_outbox(const std::string& profile) {
  if (!topics_with_backlog(profile).empty()) {
    throw Error(sqlstate::dependent_objects,
                concat("profile ", in_quotes(profile), " cannot be dropped because its outbox has messages"))
        .with_hint("Wait for them with kafka_outbox_wait, or give them up with kafka_outbox_discard.");
  }
  query(R"(WITH errors AS (DELETE FROM kafka_stream.outbox_errors WHERE profile = $1)
           DELETE FROM kafka_stream.publishers WHERE profile = $1)",
        profile);
}

}  // namespace kafka_stream::catalog
