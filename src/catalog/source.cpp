#include "catalog/source.h"

#include <algorithm>

#include "kafka/survey.h"
#include "pg/broker_wait.h"
#include "pg/datum.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "pg/transaction.h"

extern "C" {
#include "foreign/foreign.h"
#include "utils/fmgrprotos.h"
}

namespace kafka_stream::catalog {
namespace {

void check_may_name_brokers(Oid role) {
  const Oid wrapper = pg::call([] { return get_foreign_data_wrapper_oid("kafka_stream", false); });
  if (pg::may_use_wrapper(role, wrapper)) return;
  const std::string name = pg::role_name(role);
  throw Error(sqlstate::insufficient_privilege, concat("permission denied: role ", in_quotes(name),
                                                       " may not connect to brokers of its choice"))
      .with_hint(concat("A superuser can allow it with GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO ",
                        pg::quote_name(name), "."));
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

Source::Source(const Stream& stream)
    : topics_(kafka::parse_topics(stream.topic)), options_(stream.spec().options) {
  check_may_name_brokers(stream.owner);
  const std::string brokers = stream.brokers.value_or("");
  kafka::check_brokers(brokers);
  kafka::check_tuning(options_.kafka);
  connection_["bootstrap.servers"] = brokers;
}

std::shared_ptr<kafka::Client> Source::connect(kafka::Properties tuning) const {
  kafka::Properties properties = kafka::overlay(std::move(tuning), options_.kafka);
  return pg::open_client(kafka::overlay(std::move(properties), connection_));
}

bool Source::selects(const kafka::Partition& partition) const {
  return options_.reads_partition(partition.number) &&
         std::find(topics_.begin(), topics_.end(), partition.topic) != topics_.end();
}

kafka::Survey Source::survey(kafka::Client& client) const {
  kafka::Survey survey = kafka::survey_topics(client, topics_);
  std::erase_if(survey, [&](const auto& entry) { return !selects(entry.first); });
  return survey;
}

kafka::Survey Source::survey_now(const std::shared_ptr<kafka::Client>& client) const {
  kafka::Survey found =
      pg::ask(client, [source = *this](kafka::Client& asked) { return source.survey(asked); });
  if (found.empty()) {
    throw Error(sqlstate::invalid_parameter, "option \"partitions\" selects none of the topic's partitions")
        .with_hint("Partitions are numbered from 0.");
  }
  return found;
}

kafka::Position parse_position(std::string_view text) {
  return kafka::parse_position(text, parse_zoned_time);
}

kafka::Offsets resolve_start(kafka::Client& client, const kafka::Position& position,
                             const kafka::Survey& survey) {
  kafka::Offsets offsets = kafka::resolve_position(client, position, survey);
  offsets.merge(kafka::resolve_position(client, kafka::Position{}, survey));
  return offsets;
}

}  // namespace kafka_stream::catalog
