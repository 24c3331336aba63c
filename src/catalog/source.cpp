#include "catalog/source.h"

#include <algorithm>

#include "catalog/profiles.h"
#include "kafka/survey.h"
#include "pg/broker_wait.h"
#include "pg/datum.h"
#include "pg/encoding.h"
#include "pg/transaction.h"

extern "C" {
#include "catalog/pg_collation_d.h"
#include "utils/fmgrprotos.h"
}

namespace kafka_stream::catalog {
namespace {

// The server's own regular expressions, which unlike the C library's can be interrupted.
bool matches(std::string_view topic, const std::string& pattern) {
  bool is_match = false;
  pg::in_memory_context([&] {
    const Datum text = pg::to_parameter(topic).datum.value;
    const Datum expression = pg::to_parameter(pattern).datum.value;
    is_match = DatumGetBool(
        pg::call([&] { return DirectFunctionCall2Coll(textregexeq, C_COLLATION_OID, text, expression); }));
  });
  return is_match;
}

int64_t read_time_in(const char* zone, const std::string& text) {
  pg::Timestamp time{};
  pg::with_settings({{"TimeZone", zone}}, [&] {
    time = pg::Codec<pg::Timestamp>::from(pg::call([&] {
      return DirectFunctionCall3(timestamptz_in, CStringGetDatum(text.c_str()), ObjectIdGetDatum(InvalidOid),
                                 Int32GetDatum(-1));
    }));
  });
  // Rounded up, as a message must be at or after the time.
  return time.unix_millis() + (time.micros % 1000 > 0 ? 1 : 0);
}

int64_t parse_zoned_time(std::string_view given) {
  const std::string text = pg::to_server(given);
  const int64_t time = read_time_in("UTC0", text);
  if (time == read_time_in("UTC+1", text)) return time;
  throw Error(sqlstate::invalid_parameter, concat("the time ", in_quotes(given), " has no zone"))
      .with_hint(R"(Add one, as in "2026-08-28T10:00:00Z" or "2026-08-28 10:00+08".)");
}

}  // namespace

Source::Source(const Stream& stream) : options_(stream.spec().options) {
  if (trim(stream.topic).starts_with('^')) {
    pattern_ = trim(stream.topic);
    matches("", *pattern_);
  } else {
    topics_ = kafka::parse_topics(stream.topic);
  }
  kafka::check_tuning(options_.kafka);
  Profile profile;
  if (stream.profile) {
    profile = read_profile(*stream.profile, stream.owner);
  } else {
    check_may_use_wrapper(stream.owner);
    profile.brokers = stream.brokers.value_or("");
  }
  connection_ = connection_properties(profile);
}

std::shared_ptr<kafka::Client> Source::connect(kafka::Properties tuning) const {
  kafka::Properties properties = kafka::overlay(std::move(tuning), options_.kafka);
  return pg::open_client(kafka::overlay(std::move(properties), connection_));
}

std::shared_ptr<kafka::Client> Source::connect_as_group(const std::string& group) const {
  return connect({{"group.id", group}});
}

bool Source::selects(const kafka::Partition& partition) const {
  if (!options_.reads_partition(partition.number)) return false;
  if (!pattern_) return std::find(topics_.begin(), topics_.end(), partition.topic) != topics_.end();
  // Kafka's own topics begin so.
  return !partition.topic.starts_with("__") && matches(partition.topic, *pattern_);
}

Surveyor::Surveyor(const Source& source, const std::shared_ptr<kafka::Client>& client)
    : source_(source), client_(client), request_(client, [topics = source.topics()](kafka::Client& asked) {
        return list_partitions(asked, topics);
      }) {}

std::optional<kafka::Survey> Surveyor::poll() {
  std::optional<kafka::Survey> answer = request_.poll();
  if (!answer || has_partitions_) return answer;
  has_partitions_ = true;
  std::erase_if(*answer, [&](const auto& entry) { return !source_.selects(entry.first); });
  request_ = {client_, [selected = std::move(*answer)](kafka::Client& asked) {
                return survey_bounds(asked, selected);
              }};
  return std::nullopt;
}

kafka::Survey survey_now(const Source& source, const std::shared_ptr<kafka::Client>& client) {
  kafka::Survey found = pg::await(Surveyor(source, client));
  if (!found.empty()) return found;
  if (!source.has_pattern()) {
    throw Error(sqlstate::invalid_parameter, "option \"partitions\" selects none of the topic's partitions")
        .with_hint("Partitions are numbered from 0.");
  }
  pg::report(WARNING, "no topic matches the pattern yet");
  return found;
}

kafka::Position parse_position(std::string_view text) {
  return kafka::parse_position(text, parse_zoned_time);
}

kafka::Request<kafka::Offsets> request_position(const Source& source,
                                                const std::shared_ptr<kafka::Client>& client,
                                                const kafka::Position& position, const kafka::Survey& survey,
                                                bool is_start) {
  return {position.kind == kafka::Position::Kind::Group ? source.connect_as_group(position.group) : client,
          [position, survey, is_start](kafka::Client& asked) {
            kafka::Offsets offsets = kafka::resolve_position(asked, position, survey);
            if (is_start) offsets.merge(kafka::resolve_position(asked, kafka::Position{}, survey));
            return offsets;
          }};
}

}  // namespace kafka_stream::catalog
