// kafka_topics and kafka_sample.

#include "pg/function_call.h"

#include "api/definition.h"
#include "api/message_text.h"
#include "catalog/message_columns.h"
#include "catalog/sample.h"
#include "catalog/schemas.h"
#include "pg/broker_wait.h"
#include "pg/transaction.h"

namespace kafka_stream {
namespace {

// It needs the rights that the owner of such a stream would.
catalog::Source callers_source(std::string topic, std::optional<std::string> brokers,
                               std::optional<std::string> profile) {
  catalog::Stream stream;
  stream.owner = GetUserId();
  stream.topic = std::move(topic);
  set_connection(stream, std::move(brokers), std::move(profile));
  return catalog::Source(stream);
}

Datum topics(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  const auto source =
      callers_source("^", arguments.optional<std::string>(0), arguments.optional<std::string>(1));
  struct Size {
    int32_t partitions = 0;
    int64_t messages = 0;
    bool is_known = true;
  };
  std::map<std::string, Size> sizes;
  for (const auto& [partition, bounds] : pg::await(catalog::Surveyor(source, source.connect()))) {
    Size& size = sizes[partition.topic];
    ++size.partitions;
    size.messages += bounds ? std::max<int64_t>(bounds->newest - bounds->oldest, 0) : 0;
    size.is_known = size.is_known && bounds;
  }
  pg::ResultSet result(call_info);
  for (const auto& [topic, size] : sizes)
    result.add(topic, size.partitions, size.is_known ? std::optional(size.messages) : std::nullopt);
  return 0;
}

Datum sample(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  const auto profile = arguments.optional<std::string>(2);
  const auto source = callers_source(arguments.required<std::string>(0, "topic"),
                                     arguments.optional<std::string>(1), profile);
  const kafka::Sample found =
      catalog::sample_topic(source, arguments.required<int32_t>(3, "n"), arguments.optional<std::string>(4));
  catalog::warn_if_cut_short(found);

  const StreamSpec defaults;
  MessageText text(profile ? catalog::schemas_of(catalog::read_profile(*profile, GetUserId())) : nullptr,
                   defaults);
  pg::ResultSet result(call_info);
  for (const Message& message : found.messages) {
    pg::in_memory_context([&] {
      result.add(message.partition, message.offset, catalog::time_of(message), catalog::as_bytea(message.key),
                 catalog::as_bytea(message.value), text.of(message),
                 catalog::readable_headers(message.headers), message.topic);
    });
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_topics, kafka_stream::topics)
KAFKA_STREAM_SQL_FUNCTION(kafka_sample, kafka_stream::sample)
