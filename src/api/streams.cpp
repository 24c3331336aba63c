// kafka_stream_create, _alter and _drop.

#include "catalog/streams.h"
#include "api/definition.h"
#include "base/setting.h"
#include "catalog/events.h"
#include "catalog/lock.h"
#include "catalog/offsets.h"
#include "catalog/source.h"
#include "format/json.h"
#include "load/target.h"
#include "pg/broker_wait.h"
#include "pg/encoding.h"
#include "pg/function_call.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "rows/search_path.h"
#include "worker/announce.h"
#include "worker/shared.h"

extern "C" {
#include "utils/acl.h"
}

namespace kafka_stream {
namespace {

using catalog::Stream;
using std::string;

void check_name(const string& name) {
  if (!trim(name).empty() && name.size() <= worker::longest_stream_name) return;
  throw Error(sqlstate::invalid_parameter, concat("invalid stream name ", in_quotes(name)))
      .with_hint(concat("A name is not blank, and has at most ", worker::longest_stream_name, " bytes."));
}

void refuse_unsupported(bool is_given, std::string_view argument) {
  if (is_given)
    throw Error(sqlstate::not_supported, concat("argument ", in_quotes(argument), " is not supported"));
}

void set_options(Stream& stream, const std::optional<pg::Jsonb>& changes) {
  if (!changes) return;
  Arena arena;
  const Value given = parse_json(changes->text, arena);
  if (given.is_null()) return;
  // Merging drops nulls, and with them a misspelt name that was meant to be unset.
  check_option_names(given);
  stream.options = catalog::merge_options(stream.options, changes->text);
  for (const Field& option : given.fields()) {
    if (option.name == "filter") stream.filter_search_path = current_search_path();
    if (option.name == "then") stream.then_search_path = current_search_path();
  }
}

// Stores start_from as numbers, which also proves the brokers and the topic.
void position(Stream& stream) {
  const catalog::Source source(stream);
  const kafka::Position start = catalog::parse_position(stream.start_from.value_or("earliest"));
  const auto client = source.connect();
  const kafka::Survey survey = source.survey_now(client);
  catalog::add_offsets(stream.name, pg::ask(client, [start, survey](kafka::Client& asked) {
                         return catalog::resolve_start(asked, start, survey);
                       }));
  stream.start_from.reset();
}

Datum create(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  refuse_unsupported(arguments.optional<string>(4).has_value(), "profile");
  refuse_unsupported(arguments.required<bool>(10, "create_table"), "create_table");
  refuse_unsupported(arguments.required<bool>(13, "or_replace"), "or_replace");

  Arena arena;
  Stream stream;
  stream.name = arguments.required<string>(0, "name");
  check_name(stream.name);
  stream.owner = GetUserId();
  stream.topic = arguments.required<string>(1, "topic");
  stream.target = resolve_target(arguments.required<string>(2, "target"));
  stream.brokers = arguments.required<string>(3, "brokers");
  stream.format = parse_format(arguments.optional<string>(5).value_or("json"));
  stream.mode = parse_mode(arguments.optional<string>(6).value_or("insert"));
  stream.mapping =
      parse_mapping(parse_json(arguments.optional<pg::Jsonb>(7).value_or(pg::Jsonb{"null"}).text, arena));
  stream.start_from = arguments.optional<string>(8).value_or("earliest");
  set_options(stream, arguments.optional<pg::Jsonb>(9));
  stream.default_timezone = current_setting("TimeZone");
  stream.search_path = stream.filter_search_path = stream.then_search_path = current_search_path();
  catalog::parse_position(*stream.start_from);
  check_and_complete(stream);

  // The second look is for a namesake that was being created while we waited for the lock.
  if (!catalog::find_stream(stream.name)) catalog::lock_for_change(stream.name);
  if (catalog::find_stream(stream.name)) {
    throw Error(sqlstate::duplicate_object, concat("stream ", in_quotes(stream.name), " already exists"));
  }
  // A restore that failed part of the way can have left a namesake's offsets.
  catalog::delete_stream(stream.name);
  if (arguments.required<bool>(12, "connect")) position(stream);
  catalog::save_stream(stream);
  change_state(stream,
               arguments.required<bool>(11, "start") ? catalog::Wanted::Running : catalog::Wanted::Stopped);
  return 0;
}

// What was said of particular columns carries over to a new target. The rest is matched afresh.
void retarget(Stream& stream, Oid relation) {
  if (relation == stream.target) return;
  stream.target = relation;
  stream.csv_positions.clear();
  const TargetTable target = describe_target(relation);
  std::erase_if(stream.mapping, [&](const MappingEntry& entry) {
    const bool is_users = entry.source || entry.expr || entry.type;
    return !is_users && std::none_of(target.columns.begin(), target.columns.end(), [&](const auto& column) {
      return column.name == entry.column && !column.generated;
    });
  });
}

Oid resolve_new_owner(const string& name) {
  const string text = pg::to_server(name);
  const Oid role = pg::call([&] { return get_role_oid(text.c_str(), false); });
  if (pg::can_become(role)) return role;
  throw Error(sqlstate::insufficient_privilege, concat("must be a member of role ", in_quotes(name)));
}

// Partitions that are new to the stream are read from their beginning.
void reselect_partitions(Stream& stream) {
  const catalog::Source source(stream);
  for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
    if (stored.selected && !source.selects(partition)) catalog::set_selected(stream.name, partition, false);
  }
  if (!stream.start_from) position(stream);
}

Datum alter(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  refuse_unsupported(arguments.optional<string>(4).has_value(), "profile");
  const Stream before = catalog::lock_own_stream(arguments.required<string>(0, "name"));
  Stream stream = before;
  stream.topic = arguments.optional<string>(1).value_or(stream.topic);
  if (const auto target = arguments.optional<string>(2)) retarget(stream, resolve_target(*target));
  if (const auto brokers = arguments.optional<string>(3)) stream.brokers = brokers;
  if (const auto format = arguments.optional<string>(5)) stream.format = parse_format(*format);
  if (const auto mode = arguments.optional<string>(6)) stream.mode = parse_mode(*mode);
  set_options(stream, arguments.optional<pg::Jsonb>(7));
  if (const auto owner = arguments.optional<string>(8)) stream.owner = resolve_new_owner(*owner);
  if (stream == before) return 0;

  const Options old_options = before.spec().options;
  const Options options = stream.spec().options;
  check_and_complete(stream);
  if (stream.topic != before.topic || stream.brokers != before.brokers ||
      options.partitions != old_options.partitions) {
    reselect_partitions(stream);
  }
  save_change(stream);
  catalog::record_event(stream.name, "alter", concat("altered by ", pg::role_name(GetUserId())));
  return 0;
}

Datum drop(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto name = arguments.required<string>(0, "name");
  if (!arguments.required<bool>(1, "if_exists")) {
    catalog::lock_own_stream(name);
  } else if (!catalog::lock_own_stream_if_exists(name)) {
    pg::report(NOTICE, concat("stream ", in_quotes(name), " does not exist, skipping"));
    return 0;
  }
  if (const int64_t letters = catalog::delete_stream(name); letters > 0) {
    pg::report(NOTICE,
               concat("dropping the stream's ", letters, letters == 1 ? " dead letter" : " dead letters"));
  }
  worker::announce_at_commit(name);
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_stream_create, kafka_stream::create)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_alter, kafka_stream::alter)
KAFKA_STREAM_SQL_FUNCTION(kafka_stream_drop, kafka_stream::drop)
