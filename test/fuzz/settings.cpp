#include <cmath>
#include <map>

#include "base/stream_spec.h"
#include "base/text.h"
#include "convert/decimal.h"
#include "format/json.h"
#include "kafka/position.h"
#include "oracle.h"
#include "registry/settings.h"
#include "target.h"

// Only parsing: nothing here makes a client, or opens a file that a setting names.
namespace kafka_stream::fuzz {
namespace {

// Names and values in turn.
kafka::Properties take_pairs(Input& input) {
  kafka::Properties pairs;
  while (!input.at_end()) {
    const std::string name(input.next());
    pairs[name] = input.next();
  }
  return pairs;
}

void read_options(Input& input, Arena& arena) {
  const Options options = parse_options(parse_json(input.next(), arena));
  require(options.workers > 0 && options.batch_rows > 0 && options.batch_bytes > 0 &&
              options.batch_bytes <= size_t{1} << 30 && options.batch_timeout.count() > 0 &&
              options.batch_interval.count() >= 0,
          "an option is out of its range");
  for (const PartitionRange& range : options.partitions)
    require(range.first >= 0 && options.reads_partition(range.last), "a range of partitions is not one");
  kafka::check_tuning(kafka::overlay({}, options.kafka));
}

void read_mapping(Input& input, Arena& arena) {
  MappingEntry merged;
  for (const MappingEntry& entry : parse_mapping(parse_json(input.next(), arena))) merged.merge(entry);
}

void read_position(Input& input, Arena& /*arena*/) {
  const kafka::Position position = kafka::parse_position(input.next(), [](std::string_view) { return -1; });
  require(position.time_ms >= 0, "a time would mean something else to Kafka");
  const kafka::Bounds bounds{5, 100};
  const kafka::Survey survey{{{"t", 0}, bounds}, {{"t", 1}, bounds}, {{"t", 2}, std::nullopt}};
  for (const auto& [partition, offset] : kafka::check_offsets(position.offsets, survey))
    require(survey.contains(partition) && offset >= bounds.oldest && offset <= bounds.newest,
            "an offset is not held");
}

void read_brokers(Input& input, Arena& /*arena*/) {
  const std::string_view brokers = input.next();
  kafka::check_brokers(brokers);
  require(brokers.find('\0') == brokers.npos, "librdkafka would see only a part of the brokers");
}

void read_profile(Input& input, Arena& /*arena*/) {
  kafka::Properties options = take_pairs(input);
  registry::move_url_credentials(options);
  for (const auto& [name, value] : options) kafka::privilege_for(name, value);
  kafka::check_profile(options);
  require_success("a profile that was checked", [&] {
    const kafka::Security security = kafka::read_security(options);
    security.without_secrets(security.option("sasl.password"));
    const std::optional<registry::Settings> registry = registry::read_settings(options);
    if (!registry) return;
    require(registry->url.find('@') == std::string::npos, "a registry's URL kept its credentials");
    require(registry->http.timeout.count() > 0, "a registry has no time-out");
    for (const std::string& header : registry->http.headers)
      require(header.find_first_of("\r\n") == header.npos, "an HTTP header has several lines");
  });
}

void read_number(Input& input, Arena& /*arena*/) {
  const std::string_view text = input.next();
  convert::Decimal number;
  if (convert::parse_non_finite(text, number) || !convert::parse_decimal(text, number)) return;
  const long double expected = std::fabs(std::strtold(std::string(text).c_str(), nullptr));
  const std::optional<convert::FixedPoint> size = number.fixed_point();
  if (!size) return require(expected >= 0.99e24L, "a number was taken to be too large");
  const long double found =
      static_cast<long double>(size->whole) + static_cast<long double>(size->fraction) / 1e18L;
  require(std::fabs(found - expected) <= 2e-18L + expected * 1e-15L, "strtold reads a number otherwise");
}

void read_setting(Input& input, Arena& arena) {
  static const std::map<std::string_view, void (*)(Input&, Arena&)> readers{
      {"o", read_options}, {"m", read_mapping}, {"p", read_position},
      {"b", read_brokers}, {"s", read_profile}, {"n", read_number}};
  const auto found = readers.find(input.next());
  if (found == readers.end()) throw Error(sqlstate::invalid_parameter, "there is no such kind of setting");
  found->second(input, arena);
}

std::string pem(std::string_view label) {
  return concat("  -----BEGIN ", label, "-----\\nAAAA\r\n  -----END ", label, "-----");
}

}  // namespace

Target settings() {
  return {
      "settings",
      read_setting,
      {{"o",
        R"({"workers":"2","partitions":"0-3, 8","batch_bytes":"8MB","batch_timeout":"2 seconds","batch_interval":0})"},
       {"o",
        R"({"encoding":"win1252","delimiter":"\\t","quote":"'","header":true,"csv_columns":["a"],"null":"-"})"},
       {"o",
        R"({"envelope":"Debezium","key":"id","avro_schema":{"type":"int"},"decimal_separator":",","then":null})"},
       {"o",
        R"({"kafka":{"fetch.wait.max.ms":10,"debug":"broker,fetch","client.id":"c","fetch.min.bytes":"1"}})"},
       {"m",
        R"({"a":"$.a","b":{"source":"$.b","unit":"ms","scale":2},"c":{"expr":"a","type":"int"},"d":null})"},
       {"p", "0:10, t:1:100"},
       {"p", "group:g"},
       {"p", "2024-02-29T10:00:00Z"},
       {"b", "PLAINTEXT://a.example:9092, [::1]:1,b"},
       {"s", "security.protocol", "SASL_SSL", "sasl.mechanisms", "plain", "sasl.username", "u",
        "sasl.password", "secret", "ssl.certificate.pem", pem("CERTIFICATE"), "ssl.key.pem",
        pem("PRIVATE KEY")},
       {"s", "security.protocol", "sasl_plaintext", "sasl.mechanism", "GSSAPI", "sasl.kerberos.principal",
        "p@R", "sasl.kerberos.keytab.base64", "BQIA", "sasl.kerberos.krb5.conf.content",
        " [realms]\n R = {\n }"},
       {"s", "sasl.oauthbearer.token.endpoint.url", "https://a.example/t?x", "sasl.oauthbearer.extensions",
        "a=b, c=d"},
       {"s", "schema_registry_url", "https://u:p%2F/w@a.example:8081/x/", "schema_registry_timeout", "1.5"},
       {"s", "schema_registry_url", "http://[::1]", "schema_registry_token", "Bearer t"},
       {"n", "-0012.3400e+5"},
       {"n", "123456789012345678901.0000000000000000001"}},
      concat(
          json_words,
          "earliest latest kB GB min hours ms us 1e308 nan infinity UTF-16 //IGNORE %00 %0a :// \xEF\xBB\xBF "
          "[plugins] module oauthbearer scram-sha-512 ssl.key.password enable.ssl.certificate.verification")};
}

}  // namespace kafka_stream::fuzz
