#include "catalog/controls.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "catalog/events.h"
#include "catalog/query.h"
#include "pg/encoding.h"

namespace kafka_stream::catalog {
namespace {

using std::string;

constexpr std::array<std::string_view, 4> wanted_names{"running", "paused", "stopped", "failed"};
constexpr std::array<std::string_view, 3> failure_names{"message", "data_loss", "target"};
constexpr size_t most_unmapped_fields = 100;

template <typename Enum, size_t count>
Enum named(const std::array<std::string_view, count>& names, const string& name) {
  return static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
}

std::optional<Failure> read_failure(Record& record) {
  const auto kind = record.next_optional<string>();
  if (!kind) return std::nullopt;
  const auto code = record.next<string>();
  Failure failure{named<Failure::Kind>(failure_names, *kind), Error(code, record.next<string>()),
                  record.next<string>()};
  failure.error.column = record.next<string>();
  if (const auto topic = record.next_optional<string>()) {
    failure.partition = {*topic, record.next<int32_t>()};
    failure.offset = record.next_optional<int64_t>();
  }
  return failure;
}

void write_failure(const string& stream, const Failure& failure) {
  const kafka::Partition partition = failure.partition.value_or(kafka::Partition{"", -1});
  query(R"(
      UPDATE kafka_stream.controls
      SET failure = $2, sqlstate = $3, error = $4, failed_column = nullif($5, ''),
          failed_topic = nullif($6, ''), failed_partition = nullif($7, -1), failed_offset = $8, advice = $9
      WHERE stream = $1)",
        stream, failure_names.at(static_cast<size_t>(failure.kind)), failure.error.sqlstate,
        pg::LossyText{failure.error.describe()}, pg::LossyText{failure.error.column}, partition.topic,
        partition.number, failure.offset, failure.advice);
}

}  // namespace

std::string_view name_of(Wanted wanted) {
  return wanted_names.at(static_cast<size_t>(wanted));
}

Failure target_dropped() {
  return {Failure::Kind::Target, Error(sqlstate::undefined_table, "the stream's target was dropped"),
          "Give it another with kafka_stream_alter and call kafka_stream_start, or drop the stream."};
}

Control read_control(const string& stream) {
  std::vector<Record> records = query(R"(
      SELECT wanted, revision, unfinished_starts, unmapped_fields,
             failure, sqlstate, error, advice, failed_column, failed_topic, failed_partition, failed_offset
      FROM kafka_stream.controls WHERE stream = $1 AND database = $2)",
                                      stream, MyDatabaseId);
  Control control;
  if (records.empty()) return control;
  Record& record = records.front();
  control.wanted = named<Wanted>(wanted_names, record.next<string>());
  control.revision = record.next<int64_t>();
  control.unfinished_starts = record.next<int32_t>();
  control.unmapped_fields = record.next<std::vector<string>>();
  control.failure = read_failure(record);
  return control;
}

void write_control(const string& stream, Wanted wanted, const std::optional<Failure>& failure) {
  const Control before = read_control(stream);
  // Revisions come from the clock, so that a stream never shares one with a dropped namesake.
  query(R"(
      INSERT INTO kafka_stream.controls AS c (stream, database, wanted, since, revision)
      VALUES ($1, $2, $3, clock_timestamp(), extract(epoch FROM clock_timestamp()) * 1e6)
      ON CONFLICT (stream) DO UPDATE
      SET database = $2, wanted = $3, since = CASE WHEN c.wanted = $3 THEN c.since ELSE excluded.since END,
          revision = greatest(c.revision + 1, excluded.revision), unfinished_starts = 0,
          failure = NULL, sqlstate = NULL, error = NULL, advice = NULL, failed_column = NULL, failed_topic = NULL,
          failed_partition = NULL, failed_offset = NULL)",
        stream, MyDatabaseId, name_of(wanted));
  if (failure) write_failure(stream, *failure);
  if (wanted == before.wanted && before.revision != 0) return;
  const bool has_cause = wanted == Wanted::Failed && failure;
  record_event(stream, "state", concat(name_of(wanted), has_cause ? ": " + failure->error.describe() : ""));
}

void note_start(const string& stream) {
  query("UPDATE kafka_stream.controls SET unfinished_starts = unfinished_starts + 1 WHERE stream = $1",
        stream);
}

void note_start_finished(const string& stream) {
  query("UPDATE kafka_stream.controls SET unfinished_starts = 0 WHERE stream = $1 AND unfinished_starts > 0",
        stream);
}

void add_unmapped_fields(const string& stream, const Control& control, const std::set<string>& fields) {
  const std::vector<string>& known = control.unmapped_fields;
  if (known.size() >= most_unmapped_fields) return;
  std::vector<string> added;
  for (const string& field : fields) {
    string printable = pg::from_server(pg::to_server_lossy(field));
    if (std::find(known.begin(), known.end(), printable) == known.end())
      added.push_back(std::move(printable));
  }
  if (added.empty()) return;
  query(R"(
      UPDATE kafka_stream.controls
      SET unmapped_fields = unmapped_fields || ARRAY(
          SELECT field FROM unnest($2) AS field WHERE field <> ALL (unmapped_fields)
          LIMIT greatest($3 - cardinality(unmapped_fields), 0))
      WHERE stream = $1)",
        stream, added, static_cast<int32_t>(most_unmapped_fields));
}

void clear_unmapped_fields(const string& stream) {
  query(
      "UPDATE kafka_stream.controls SET unmapped_fields = '{}' WHERE stream = $1 AND unmapped_fields <> '{}'",
      stream);
}

}  // namespace kafka_stream::catalog
