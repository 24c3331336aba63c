// The functions behind the status views. Anyone can call them, so they check who is asking.

#include "base/json_output.h"
#include "format/json.h"
#include "pg/function_call.h"
#include "pg/privileges.h"
#include "worker/announce.h"
#include "worker/live.h"

namespace kafka_stream {
namespace {

bool may_watch(Oid owner) {
  return pg::acts_for(owner) || pg::is_monitor();
}

pg::LossyText text_for_caller(const worker::Trouble& trouble, Oid owner) {
  if (!trouble.may_quote_values || pg::acts_for(owner)) return {std::string(trouble.text.view())};
  return {concat("error ", trouble.sqlstate.view(), ", whose text only the stream's owner can see")};
}

std::optional<pg::LossyText> last_error(const worker::LiveStream& stream) {
  if (stream.state == worker::TaskState::Waiting) return pg::LossyText{worker::explain_waiting()};
  if (stream.state != worker::TaskState::Retrying) return std::nullopt;
  return text_for_caller(stream.trouble, stream.owner);
}

std::optional<pg::Timestamp> unless_zero(TimestampTz time) {
  return time == 0 ? std::nullopt : std::optional(pg::Timestamp{time});
}

std::optional<pg::Jsonb> client_stats(const worker::LiveWorker& worker) {
  if (worker.client_stats.empty()) return std::nullopt;
  Arena arena;
  std::vector<Field> fields;
  for (const auto& [stream, json] : worker.client_stats) fields.push_back({stream, parse_json(json, arena)});
  pg::Jsonb stats;
  append_json(Value::record(fields), stats.text);
  return stats;
}

Datum live_workers(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  pg::ResultSet result(fcinfo);
  for (const worker::LiveWorker& worker : worker::live_workers()) {
    if (!may_watch(worker.owner)) continue;
    result.add(
        worker.pid, worker.owner, worker.streams, pg::Timestamp{worker.started_at},
        unless_zero(worker.exited_at.value_or(0)),
        worker.exited_at ? std::optional(text_for_caller(worker.exit_reason, worker.owner)) : std::nullopt,
        worker.rows_per_second, unless_zero(worker.last_poll_at), client_stats(worker));
  }
  return 0;
}

Datum forget_worker(FunctionCallInfo fcinfo) {
  const auto pid = pg::Arguments(fcinfo).required<int32_t>(0, "pid");
  for (const worker::LiveWorker& worker : worker::live_workers()) {
    if (worker.pid != pid || !may_watch(worker.owner)) continue;
    if (!pg::acts_for(worker.owner)) {
      throw Error(sqlstate::insufficient_privilege,
                  concat("must be the owner of worker ", pid, "'s streams"));
    }
    if (!worker.exited_at) {
      throw Error(sqlstate::in_use, concat("worker ", pid, " is still running"))
          .with_hint("Stop its streams first.");
    }
    worker::at_commit([pid] { worker::forget_exited_worker(pid); });
    return 0;
  }
  throw Error(sqlstate::undefined_object, concat("worker ", pid, " does not exist"));
}

Datum live_throughput(FunctionCallInfo fcinfo) {
  const auto name = pg::Arguments(fcinfo).required<std::string>(0, "stream");
  pg::ResultSet result(fcinfo);
  const std::optional<catalog::Stream> stream = catalog::find_stream(name);
  if (!stream || !may_watch(stream->owner)) return 0;
  for (const worker::History::Period& period : worker::live_throughput(name)) {
    result.add(pg::Timestamp{period.start}, period.rows, period.bytes, period.lag);
  }
  return 0;
}

Datum live_streams(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  pg::ResultSet result(fcinfo);
  for (const auto& [name, stream] : worker::live_streams()) {
    if (!may_watch(stream.owner)) continue;
    result.add(name, int64_t{stream.revision}, name_of(stream.state), pg::Timestamp{stream.state_since},
               stream.rows_per_second, last_error(stream),
               stream.blocked_by.empty() ? std::nullopt : std::optional(stream.blocked_by));
  }
  return 0;
}

Datum live_partition(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  pg::ResultSet result(fcinfo);
  const std::optional<worker::LivePartition> live = worker::live_partition(
      arguments.required<std::string>(0, "stream"),
      {arguments.required<std::string>(1, "topic"), arguments.required<int32_t>(2, "partition")});
  if (live && may_watch(live->owner)) {
    result.add(live->bounds.oldest, live->bounds.newest, unless_zero(live->caught_up_at), live->pid);
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_streams, kafka_stream::live_streams)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_partition, kafka_stream::live_partition)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_workers, kafka_stream::live_workers)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_throughput, kafka_stream::live_throughput)
KAFKA_STREAM_SQL_FUNCTION(kafka_worker_forget, kafka_stream::forget_worker)
