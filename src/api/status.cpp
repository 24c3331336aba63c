// The functions behind the status views. Anyone can call them, so they check who is asking.

#include "pg/function_call.h"
#include "pg/privileges.h"
#include "worker/live.h"

namespace kafka_stream {
namespace {

bool may_watch(Oid owner) {
  return pg::acts_for(owner) || pg::is_monitor();
}

std::optional<pg::LossyText> last_error(const worker::LiveStream& stream) {
  if (stream.state == worker::TaskState::Waiting) return pg::LossyText{worker::explain_waiting()};
  if (stream.state != worker::TaskState::Retrying) return std::nullopt;
  if (stream.trouble.may_quote_values && !pg::acts_for(stream.owner)) {
    return pg::LossyText{
        concat("error ", stream.trouble.sqlstate.view(), ", whose text only the stream's owner can see")};
  }
  return pg::LossyText{std::string(stream.trouble.text.view())};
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
    result.add(live->bounds.oldest, live->bounds.newest,
               live->caught_up_at == 0 ? std::nullopt : std::optional(pg::Timestamp{live->caught_up_at}),
               live->pid);
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_streams, kafka_stream::live_streams)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_live_partition, kafka_stream::live_partition)
