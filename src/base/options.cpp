#include "base/options.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/members.h"
#include "base/option_names.h"
#include "base/setting.h"
#include "base/transcoder.h"

namespace kafka_stream {
namespace {

using namespace std::chrono_literals;

// The names are in the order of the enumeration.
template <typename Enum>
Enum choose(const Setting& setting, std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(setting.choice({names.begin(), names.size()}));
}

std::vector<PartitionRange> read_partitions(const Setting& setting) {
  const std::string list = setting.text();
  std::vector<PartitionRange> ranges;
  if (list == "all") return ranges;
  for (const std::string_view item : split(list, ',')) {
    const auto ends = split(item, '-');
    const auto first = parse_integer<int32_t>(ends.front());
    const auto last = parse_integer<int32_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last) {
      throw setting.invalid("partition numbers and ranges, such as \"0-3,8\"");
    }
    ranges.push_back({*first, *last});
  }
  return ranges;
}

std::map<std::string, std::string> read_properties(const Setting& setting) {
  std::map<std::string, std::string> properties;
  for (const Field& property : setting.fields()) {
    if (property.value.is_null()) continue;
    properties.emplace(property.name,
                       Setting(concat("property ", in_quotes(property.name)), property.value).text());
  }
  return properties;
}

std::string read_filled(const Setting& setting, std::string_view what) {
  std::string text = setting.text();
  if (text.empty()) throw setting.invalid(concat(what, " that is not empty"));
  return text;
}

char read_decimal_separator(const Setting& setting) {
  const char separator = setting.character();
  if (separator != '.' && separator != ',') throw setting.invalid(R"("." or ",")");
  return separator;
}

std::string read_encoding(const Setting& setting) {
  if (const auto encoding = find_encoding(setting.text())) return *encoding;
  throw setting.invalid(R"(an encoding's name, such as "LATIN1", "WIN1252" or "UTF-16")");
}

struct Declaration {
  OptionScope scope;
  std::string_view name;
  void (*read)(Options&, const Setting&);
};

constexpr int64_t unlimited = std::numeric_limits<int32_t>::max();

#define DECLARE(scope, member, reading)                                                        \
  Declaration {                                                                                \
    scope, #member, [](Options& options, const Setting& given) { options.member = (reading); } \
  }
#define OPTION(member, reading) DECLARE(OptionScope::Streams, member, reading)
#define MESSAGE_OPTION(member, reading) DECLARE(OptionScope::Messages, member, reading)

constexpr std::array declarations{
    OPTION(workers, static_cast<int>(given.integer(1, 64))),
    OPTION(partitions, read_partitions(given)),
    OPTION(consumer_group, read_filled(given, "a name")),
    OPTION(batch_rows, given.integer(1, 10'000'000)),
    OPTION(batch_bytes, given.bytes(1, 1 << 30)),
    OPTION(batch_timeout, given.duration(1ms, 1h)),
    OPTION(batch_interval, given.duration(0ms, 1h)),
    OPTION(on_error, choose<OnError>(given, {"dead_letter", "stop"})),
    OPTION(max_consecutive_errors, given.integer(1, unlimited)),
    OPTION(on_data_loss, choose<OnDataLoss>(given, {"stop", "skip"})),
    OPTION(kafka, read_properties(given)),

    MESSAGE_OPTION(encoding, read_encoding(given)),
    MESSAGE_OPTION(key_format, choose<KeyFormat>(
                                   given, {"json", "csv", "text", "raw", "int", "long", "avro", "protobuf"})),
    MESSAGE_OPTION(unwrap, given.boolean()),
    MESSAGE_OPTION(avro_schema, given.json()),

    MESSAGE_OPTION(delimiter, given.character()),
    MESSAGE_OPTION(quote, given.character()),
    MESSAGE_OPTION(null, given.text()),
    MESSAGE_OPTION(header, given.boolean()),
    MESSAGE_OPTION(csv_columns, given.texts()),
    MESSAGE_OPTION(skip_lines, given.integer(0, unlimited)),
    MESSAGE_OPTION(skip_title, given.boolean()),
    MESSAGE_OPTION(decimal_separator, read_decimal_separator(given)),

    MESSAGE_OPTION(allow_missing_fields, given.boolean()),
    OPTION(null_as_default, given.boolean()),
    MESSAGE_OPTION(timezone, given.text()),
    MESSAGE_OPTION(date_order, choose<DateOrder>(given, {"dmy", "mdy"})),
    MESSAGE_OPTION(invalid_text, choose<InvalidText>(given, {"reject", "strip", "replace"})),
    OPTION(filter, given.text()),

    OPTION(key, given.texts()),
    OPTION(keep_on_null, given.boolean()),
    OPTION(version_column, given.text()),
    OPTION(on_tombstone, choose<OnTombstone>(given, {"skip", "delete"})),
    OPTION(then, given.texts()),

    OPTION(envelope, choose<Envelope>(given, {"none", "debezium"})),
    OPTION(on_truncate, choose<OnTruncate>(given, {"error", "skip", "apply"})),

    OPTION(samples, given.texts()),
    OPTION(on_new_field, choose<OnNewField>(given, {"ignore", "reject", "add_column"})),
    OPTION(max_new_columns, given.integer(0, 1600)),

    OPTION(time_column, given.text()),
    OPTION(partition_interval, given.text()),
    OPTION(max_future, given.text()),
    OPTION(max_partitions, given.integer(1, unlimited)),
    OPTION(retention, given.text()),
    OPTION(toast_placeholder, read_filled(given, "text")),
};

#undef MESSAGE_OPTION
#undef OPTION
#undef DECLARE

Declaration declaration_of(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Declaration& declaration : declarations) {
    if (declaration.name == name) return declaration;
    known.push_back(declaration.name);
  }
  throw unknown_name("option", name, known);
}

void check_consistent(const Options& options) {
  if (options.delimiter == options.quote) {
    throw Error(sqlstate::invalid_parameter, R"(options "delimiter" and "quote" must differ)");
  }
  if (options.null.find_first_of(concat(options.delimiter, options.quote, "\r\n")) != std::string::npos) {
    throw Error(sqlstate::invalid_parameter,
                "option \"null\" must not contain the delimiter, the quote or a line ending");
  }
}

}  // namespace

bool Options::reads_partition(int32_t partition) const {
  return partitions.empty() || std::any_of(partitions.begin(), partitions.end(), [&](PartitionRange range) {
           return range.first <= partition && partition <= range.last;
         });
}

std::vector<std::string_view> option_names(OptionScope scope) {
  std::vector<std::string_view> names;
  for (const Declaration& declaration : declarations) {
    if (declaration.scope == scope) names.push_back(declaration.name);
  }
  return names;
}

void check_option_names(const Value& object) {
  const Setting given("options", object);
  for (const Field& option : given.fields()) declaration_of(option.name);
}

Options parse_options(const Value& object) {
  Options options;
  if (object.is_null()) return options;
  const Setting given("options", object);
  for (const Field& option : given.fields()) {
    const Declaration declaration = declaration_of(option.name);
    if (option.value.is_null()) continue;
    declaration.read(options, Setting(concat("option ", in_quotes(option.name)), option.value));
  }
  // A copy that went on past a lost change would differ from its source.
  if (options.envelope != Envelope::None && member(object, "on_error").is_null())
    options.on_error = OnError::Stop;
  check_consistent(options);
  return options;
}

}  // namespace kafka_stream
