#include "catalog/offsets.h"

#include "catalog/query.h"

namespace kafka_stream::catalog {
namespace {

using std::string;
using std::vector;

void write_offsets(const char* sql, const string& stream, const kafka::Offsets& offsets) {
  if (offsets.empty()) return;
  vector<string> topics;
  vector<int32_t> numbers;
  vector<int64_t> next_offsets;
  for (const auto& [partition, offset] : offsets) {
    topics.push_back(partition.topic);
    numbers.push_back(partition.number);
    next_offsets.push_back(offset);
  }
  query(sql, stream, topics, numbers, next_offsets);
}

}  // namespace

StoredOffsets read_offsets(const string& stream) {
  StoredOffsets offsets;
  for (Record& record : query(R"(
      SELECT topic, partition, next_offset, first_offset, selected, skip_loss,
             last_message_offset, last_message_hash, last_message_ms
      FROM kafka_stream.offsets WHERE stream = $1)",
                              stream)) {
    StoredOffset& stored = offsets[{record.next<string>(), record.next<int32_t>()}];
    stored.checkpoint.next_offset = record.next<int64_t>();
    stored.first_offset = record.next<int64_t>();
    stored.selected = record.next<bool>();
    stored.skip_loss = record.next<bool>();
    if (const auto offset = record.next_optional<int64_t>()) {
      stored.checkpoint.last_message = {*offset, record.next<int64_t>(), record.next_optional<int64_t>()};
    }
  }
  return offsets;
}

void add_offsets(const string& stream, const kafka::Offsets& offsets) {
  write_offsets(R"(
      INSERT INTO kafka_stream.offsets (stream, topic, partition, next_offset, first_offset)
      SELECT $1, topic, partition, next, next FROM unnest($2, $3, $4) AS added (topic, partition, next)
      ON CONFLICT DO NOTHING)",
                stream, offsets);
}

void reset_offsets(const string& stream, const kafka::Offsets& offsets) {
  write_offsets(R"(
      INSERT INTO kafka_stream.offsets AS o (stream, topic, partition, next_offset, first_offset)
      SELECT $1, topic, partition, next, next FROM unnest($2, $3, $4) AS moved (topic, partition, next)
      ON CONFLICT (stream, topic, partition) DO UPDATE
      SET next_offset = excluded.next_offset, first_offset = least(o.first_offset, excluded.next_offset),
          selected = true, skip_loss = false,
          last_message_offset = NULL, last_message_hash = NULL, last_message_ms = NULL)",
                stream, offsets);
}

void retire_offset(const string& stream, const kafka::Partition& partition) {
  // Its counters stay in the stream's totals. If the partition comes back, it is a new one.
  query(R"(
      UPDATE kafka_stream.offsets
      SET selected = false, next_offset = 0, first_offset = 0, skip_loss = false,
          last_message_offset = NULL, last_message_hash = NULL, last_message_ms = NULL
      WHERE stream = $1 AND topic = $2 AND partition = $3)",
        stream, partition.topic, partition.number);
}

void set_selected(const string& stream, const kafka::Partition& partition, bool selected) {
  query("UPDATE kafka_stream.offsets SET selected = $4 WHERE stream = $1 AND topic = $2 AND partition = $3",
        stream, partition.topic, partition.number, selected);
}

void allow_losses(const string& stream) {
  query("UPDATE kafka_stream.offsets SET skip_loss = true WHERE stream = $1 AND selected", stream);
}

void disallow_loss(const string& stream, const kafka::Partition& partition) {
  query(
      "UPDATE kafka_stream.offsets SET skip_loss = false WHERE stream = $1 AND topic = $2 AND partition = $3",
      stream, partition.topic, partition.number);
}

bool advance_offsets(const string& stream, const kafka::Advances& advances,
                     const std::map<kafka::Partition, Tally>& tallies) {
  if (advances.empty()) return true;
  vector<string> topics;
  vector<int32_t> numbers;
  vector<int64_t> froms, tos, messages, rows, skipped, rejected;
  vector<std::optional<int64_t>> last_offsets, last_hashes, last_times;
  for (const auto& [partition, advance] : advances) {
    topics.push_back(partition.topic);
    numbers.push_back(partition.number);
    froms.push_back(advance.from_offset);
    tos.push_back(advance.to.next_offset);
    const auto& last = advance.to.last_message;
    last_offsets.push_back(last ? std::optional(last->offset) : std::nullopt);
    last_hashes.push_back(last ? std::optional(last->hash) : std::nullopt);
    last_times.push_back(last ? last->timestamp_ms : std::nullopt);
    const Tally tally = tallies.contains(partition) ? tallies.at(partition) : Tally{};
    messages.push_back(tally.messages);
    rows.push_back(tally.rows);
    skipped.push_back(tally.skipped);
    rejected.push_back(tally.rejected);
  }
  const size_t moved = query(R"(
      UPDATE kafka_stream.offsets o
      SET next_offset = a.to_offset, last_message_offset = a.last_offset, last_message_hash = a.last_hash,
          last_message_ms = a.last_ms, messages = o.messages + a.messages, rows = o.rows + a.rows,
          skipped = o.skipped + a.skipped, rejected = o.rejected + a.rejected,
          last_batch_at = CASE WHEN a.messages > 0 THEN clock_timestamp() ELSE o.last_batch_at END
      FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS a (
          topic, partition, from_offset, to_offset, last_offset, last_hash, last_ms,
          messages, rows, skipped, rejected)
      WHERE o.stream = $1 AND o.topic = a.topic AND o.partition = a.partition AND o.next_offset = a.from_offset
      RETURNING true)",
                             stream, topics, numbers, froms, tos, last_offsets, last_hashes, last_times,
                             messages, rows, skipped, rejected)
                           .size();
  return moved == advances.size();
}

}  // namespace kafka_stream::catalog
