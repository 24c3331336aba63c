// kafka_infer.

#include "api/definition.h"
#include "api/study.h"
#include "base/text.h"
#include "infer/names.h"
#include "pg/function_call.h"

namespace kafka_stream {
namespace {

using std::string;

string samples_option(const std::vector<string>& samples) {
  std::vector<string> quoted(samples.size());
  std::transform(samples.begin(), samples.end(), quoted.begin(), quote_for_database);
  return concat(R"({"samples": [)", join(quoted, ","), "]}");
}

Datum infer(FunctionCallInfo call_info) {
  const pg::Arguments arguments(call_info);
  const auto topic = arguments.optional<string>(0);
  catalog::Stream stream;
  stream.owner = GetUserId();
  stream.topic = topic.value_or("");
  if (topic) {
    set_connection(stream, arguments.optional<string>(1), arguments.optional<string>(2));
  } else {
    stream.profile = arguments.optional<string>(2);
  }
  stream.format = parse_format(arguments.optional<string>(3).value_or("json"));
  stream.default_timezone = current_setting("TimeZone");
  set_options(stream, arguments.optional<pg::Jsonb>(4));
  if (const auto samples = arguments.optional<std::vector<string>>(5); samples && !samples->empty())
    set_options(stream, pg::Jsonb{samples_option(*samples)});
  if (const Options options = stream.spec().options;
      !topic && options.samples.empty() && !options.avro_schema)
    throw Error(sqlstate::invalid_parameter, R"(give the argument "topic" or "samples")");

  const Study study(stream, topic.has_value());
  pg::ResultSet result(call_info);
  for (const InferredColumn& column : study.findings().columns()) {
    const auto unit = column.unit == TimeUnit::None ? std::nullopt : std::optional(name_of(column.unit));
    result.add(column.name, column.type, column.source, unit, column.example);
  }
  if (study.recognised_options() != "{}")
    pg::report(NOTICE, concat("recognised the options ", study.recognised_options()));
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_infer, kafka_stream::infer)
