// kafka_stream_create, _alter and _drop.

#include "catalog/streams.h"
#include "api/definition.h"
#include "api/new_table.h"
#include "api/replacement.h"
#include "base/setting.h"
#include "catalog/events.h"
#include "catalog/lock.h"
#include "catalog/offsets.h"
#include "catalog/source.h"
#include "format/json.h"
#include "kafka/groups.h"
#include "load/load.h"
#include "load/target.h"
#include "pg/broker_wait.h"
#include "pg/encoding.h"
#include "pg/function_call.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "rows/change_rows.h"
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

bool has_envelope(const Stream& stream) {
  return stream.spec().options.envelope != Envelope::None;
}

// A topic can gain partitions later, so each truncate checks this too.
void check_can_truncate(const Stream& stream) {
  const StreamSpec spec = spec_for_loading(stream);
  if (spec.options.on_truncate == OnTruncate::Apply && spec.order != MessageOrder::Total)
    throw truncate_needs_one_partition();
}

// The warning has the offsets as a position, so that they can be had back.
void warn_of_overwriting(const Stream& stream, const string& group, const kafka::Offsets& committed) {
  std::vector<string> differing;
  for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
    const auto found = committed.find(partition);
    if (found == committed.end() || found->second == stored.checkpoint.next_offset) continue;
    differing.push_back(concat(partition.topic, ':', partition.number, ':', found->second));
  }
  if (differing.empty()) return;
  pg::report(WARNING, Error("01000", concat("the stream will overwrite the offsets of consumer group ",
                                            in_quotes(group)))
                          .with_detail(concat("They are ", join(differing, ","), "."))
                          .with_hint(R"(To go on from them, use start_from => 'group:NAME'.)"));
}

// Stores start_from as numbers, which also proves the brokers, the topic and the group.
void position(Stream& stream) {
  const catalog::Source source(stream);
  const kafka::Position start = catalog::parse_position(stream.start_from.value_or("earliest"));
  const auto client = source.connect();
  const kafka::Survey survey = catalog::survey_now(source, client);
  catalog::add_offsets(stream.name,
                       pg::await(catalog::request_position(source, client, start, survey, true)));
  stream.start_from.reset();
  if (const std::optional<string> group = stream.spec().options.consumer_group) {
    warn_of_overwriting(
        stream, *group,
        pg::ask(source.connect_as_group(*group), [group = *group, survey](kafka::Client& asked) {
          check_group_is_idle(asked, group, survey);
          return committed_offsets(asked, survey);
        }));
  }
}

// Offsets stay. Partitions that are new to the stream are read from their beginning.
void apply_change(const Stream& before, Stream& stream, bool may_connect) {
  const Options old_options = before.spec().options;
  const Options options = stream.spec().options;
  if (stream.topic != before.topic || stream.brokers != before.brokers || stream.profile != before.profile ||
      options.partitions != old_options.partitions || options.consumer_group != old_options.consumer_group) {
    const catalog::Source source(stream);
    for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
      if (stored.selected && !source.selects(partition)) catalog::set_selected(stream.name, partition, false);
    }
    if (may_connect && !stream.start_from) position(stream);
  }
  check_can_truncate(stream);
  save_change(stream);
  catalog::record_event(stream.name, "alter", concat("altered by ", pg::role_name(GetUserId())));
}

Stream read_definition(const pg::Arguments& arguments) {
  Arena arena;
  Stream stream;
  stream.name = arguments.required<string>(0, "name");
  check_name(stream.name);
  stream.owner = GetUserId();
  stream.topic = arguments.required<string>(1, "topic");
  stream.target =
      resolve_target(arguments.required<string>(2, "target"), arguments.required<bool>(10, "create_table"));
  set_connection(stream, arguments.optional<string>(3), arguments.optional<string>(4));
  stream.format = parse_format(arguments.optional<string>(5).value_or("json"));
  stream.mapping =
      parse_mapping(parse_json(arguments.optional<pg::Jsonb>(7).value_or(pg::Jsonb{"null"}).text, arena));
  stream.start_from = arguments.optional<string>(8).value_or("earliest");
  set_options(stream, arguments.optional<pg::Jsonb>(9));
  stream.mode =
      parse_mode(arguments.optional<string>(6).value_or(has_envelope(stream) ? "upsert" : "insert"));
  stream.default_timezone = current_setting("TimeZone");
  stream.search_path = stream.filter_search_path = stream.then_search_path = current_search_path();
  catalog::parse_position(*stream.start_from);
  return stream;
}

Datum create(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  worker::require_preload();
  const bool creates_table = arguments.required<bool>(10, "create_table");
  const auto table = arguments.required<string>(2, "target");
  Stream stream = read_definition(arguments);
  const bool may_connect = arguments.required<bool>(12, "connect");
  // Otherwise two runs of one script would both make the table.
  if (creates_table && !catalog::find_stream(stream.name)) catalog::lock_for_change(stream.name);
  const bool is_new = !catalog::find_stream(stream.name);
  if (is_new) {
    if (creates_table) provide_table(stream, table, may_connect);
    check_and_complete(stream);
    catalog::lock_for_change(stream.name);
  }
  // A namesake may have been created while we waited for the lock.
  if (!is_new || catalog::find_stream(stream.name)) {
    if (!arguments.required<bool>(13, "or_replace")) {
      throw Error(sqlstate::duplicate_object, concat("stream ", in_quotes(stream.name), " already exists"))
          .with_hint("To change it, pass or_replace => true.");
    }
    const Stream before = catalog::lock_own_stream(stream.name);
    Stream wanted = read_definition(arguments);
    if (creates_table && OidIsValid(wanted.target) && wanted.target == before.target) {
      keep_inferred(before, wanted);
    } else if (creates_table) {
      provide_table(wanted, table, may_connect);
    }
    if (std::optional<Stream> replaced = replacement(before, std::move(wanted))) {
      apply_change(before, *replaced, may_connect);
    }
    return 0;
  }
  // A restore that failed part of the way can have left a namesake's offsets.
  catalog::delete_stream(stream.name);
  if (may_connect) position(stream);
  check_can_truncate(stream);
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

Datum alter(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const Stream before = catalog::lock_own_stream(arguments.required<string>(0, "name"));
  Stream stream = before;
  stream.topic = arguments.optional<string>(1).value_or(stream.topic);
  if (const auto target = arguments.optional<string>(2)) retarget(stream, resolve_target(*target));
  set_connection(stream, arguments.optional<string>(3), arguments.optional<string>(4));
  if (const auto format = arguments.optional<string>(5)) stream.format = parse_format(*format);
  set_options(stream, arguments.optional<pg::Jsonb>(7));
  if (has_envelope(stream) && !has_envelope(before) && stream.mode == Mode::Insert)
    stream.mode = Mode::Upsert;
  if (const auto mode = arguments.optional<string>(6)) stream.mode = parse_mode(*mode);
  if (const auto owner = arguments.optional<string>(8)) stream.owner = resolve_new_owner(*owner);
  if (stream == before) return 0;
  check_and_complete(stream);
  apply_change(before, stream, true);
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
