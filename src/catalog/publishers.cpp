#include "catalog/publishers.h"

#include "base/error.h"
#include "catalog/query.h"

namespace kafka_stream::catalog {
namespace {

Record changed(std::vector<Record> records) {
  if (records.empty())
    throw Error(sqlstate::serialization_failure, "the outbox has changed under its publisher");
  return std::move(records.front());
}

}  // namespace

std::optional<std::string> outbox_hold(const std::string& profile) {
  std::vector<Record> holds =
      query("SELECT reason FROM kafka_stream.outbox_holds WHERE profile = $1", profile);
  return holds.empty() ? std::nullopt : holds.front().next_optional<std::string>();
}

PublisherState begin_epoch(const std::string& profile) {
  // The first id is not random, so that a clone made before anything was published competes for it too.
  Record record = changed(query(R"(
      INSERT INTO kafka_stream.publishers AS p (profile, origin, id)
      SELECT $1, origin, concat('kafka_stream.', to_hex(origin), '-', s.oid)
      FROM kafka_stream.this_origin, pg_foreign_server s WHERE s.srvname::text = $1
      ON CONFLICT (profile) DO UPDATE SET epoch = p.epoch + 1 WHERE p.held IS NULL
      RETURNING id, epoch, batches, last_batch, batch, batch_topic, cardinality(batch_rows) > 0,
                EXISTS (SELECT FROM kafka_stream.outbox o
                        WHERE o.profile = $1 AND written_at < now() - interval '1 day'))",
                                profile));
  return {record.next<std::string>(),
          record.next<int64_t>(),
          record.next<int64_t>(),
          record.next_optional<std::string>(),
          record.next_optional<std::string>(),
          record.next_optional<std::string>(),
          record.next<bool>(),
          record.next<bool>()};
}

std::string claim_batch(const OutboxQueue& queue, int64_t epoch, const std::vector<int64_t>& rows) {
  return changed(query(R"(
      UPDATE kafka_stream.publishers p SET batch = gen_random_uuid(), batch_topic = $3, batch_rows = $4
      WHERE profile = $1 AND epoch = $2 AND batch IS NULL AND NOT EXISTS (
          SELECT FROM kafka_stream.outbox o
          WHERE o.profile = $1 AND o.topic = $3 AND o.id = ANY ($4) AND o.origin <> p.origin)
      RETURNING batch)",
                       queue.profile, epoch, queue.topic, rows))
      .next<std::string>();
}

void release_batch(const std::string& profile, int64_t epoch) {
  changed(query(R"(UPDATE kafka_stream.publishers SET batch = NULL, batch_topic = NULL, batch_rows = NULL
                   WHERE profile = $1 AND epoch = $2 RETURNING true)",
                profile, epoch));
}

void finish_batch(const std::string& profile, int64_t epoch) {
  changed(query(R"(
      WITH claim AS (SELECT * FROM kafka_stream.publishers WHERE profile = $1 AND epoch = $2),
           sent AS (DELETE FROM kafka_stream.outbox
                    WHERE profile = $1 AND topic = (SELECT batch_topic FROM claim)
                      AND id = ANY ((SELECT batch_rows FROM claim)::bigint[])
                    RETURNING messages)
      UPDATE kafka_stream.publishers
      SET batches = batches + 1, last_batch = batch, batch = NULL, batch_topic = NULL, batch_rows = NULL,
          published = published + (SELECT coalesce(sum(messages), 0) FROM sent)
      WHERE profile = $1 AND epoch = $2 AND batch IS NOT NULL RETURNING true)",
                profile, epoch));
}

void hold_outbox(const std::string& profile, int64_t epoch, const std::string& reason, bool doubts_all_rows) {
  changed(query(R"(
      UPDATE kafka_stream.publishers
      SET held = $3, doubt_through = (SELECT max(id) FROM kafka_stream.outbox WHERE profile = $1 AND $4)
      WHERE profile = $1 AND epoch = $2 RETURNING true)",
                profile, epoch, reason, doubts_all_rows));
}

int64_t resume_outbox(const std::string& profile, bool discards_doubtful) {
  const auto doubtful = query(R"(
      WITH doubtful AS (SELECT topic, id, messages FROM kafka_stream.outbox_doubts WHERE profile = $1),
           discarded AS (DELETE FROM kafka_stream.outbox
                         WHERE $2 AND profile = $1 AND (topic, id) IN (SELECT topic, id FROM doubtful))
      SELECT sum(messages) FROM doubtful)",
                              profile, discards_doubtful)
                            .at(0)
                            .next<int64_t>();
  // Under a new id, it no longer competes with any other server.
  query(R"(
      WITH adopted AS (UPDATE kafka_stream.outbox o SET origin = this.origin FROM kafka_stream.this_origin this
                       WHERE o.profile = $1 AND o.origin <> this.origin)
      UPDATE kafka_stream.publishers p
      SET origin = this.origin, id = DEFAULT, epoch = epoch + 1, batches = 0, last_batch = NULL, batch = NULL,
          batch_topic = NULL, batch_rows = NULL, held = NULL, doubt_through = NULL
      FROM kafka_stream.this_origin this
      WHERE p.profile = $1 AND (p.held IS NOT NULL OR p.origin <> this.origin))",
        profile);
  return doubtful;
}

bool record_outbox_error(const OutboxQueue& queue, const std::string& error) {
  return !query(R"(INSERT INTO kafka_stream.outbox_errors AS e VALUES ($1, $2, $3)
                   ON CONFLICT (profile, topic) DO UPDATE SET error = $3 WHERE e.error <> $3 RETURNING true)",
                queue.profile, queue.topic, pg::LossyText{error})
              .empty();
}

void clear_outbox_error(const OutboxQueue& queue) {
  query("DELETE FROM kafka_stream.outbox_errors WHERE profile = $1 AND topic = $2", queue.profile,
        queue.topic);
}

}  // namespace kafka_stream::catalog
