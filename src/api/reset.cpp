// kafka_offset_reset.

#include <algorithm>

#include "api/definition.h"
#include "catalog/dead_letters.h"
#include "catalog/events.h"
#include "catalog/offsets.h"
#include "catalog/source.h"
#include "load/target.h"
#include "pg/broker_wait.h"
#include "pg/function_call.h"
#include "pg/spi.h"
#include "worker/shared.h"

namespace kafka_stream {
namespace {

using catalog::Wanted;

struct Move {
  kafka::Partition partition;
  kafka::Bounds bounds;
  std::optional<catalog::StoredOffset> stored;
  int64_t to;

  int64_t from() const { return stored ? stored->checkpoint.next_offset : to; }
  int64_t replayed() const { return std::max<int64_t>(std::min(from(), bounds.newest) - to, 0); }
  int64_t skipped() const { return std::max<int64_t>(to - from(), 0); }
};

struct Plan {
  kafka::Survey survey;
  std::vector<Move> moves;
};

Plan make_plan(const catalog::Stream& stream, const kafka::Position& position) {
  const catalog::Source source(stream);
  const auto client = source.connect();
  Plan plan{catalog::survey_now(source, client), {}};
  kafka::Offsets offsets = pg::await(catalog::request_position(source, client, position, plan.survey, false));
  // A stream that has never connected gets its start_from in the partitions that the position leaves out.
  if (stream.start_from && offsets.size() < plan.survey.size()) {
    const kafka::Position start = catalog::parse_position(*stream.start_from);
    offsets.merge(pg::await(catalog::request_position(source, client, start, plan.survey, true)));
  }
  const catalog::StoredOffsets stored = catalog::read_offsets(stream.name);
  for (const auto& [partition, offset] : offsets) {
    const auto found = stored.find(partition);
    plan.moves.push_back({partition, kafka::bounds_of(plan.survey, partition),
                          found == stored.end() ? std::nullopt : std::optional(found->second), offset});
  }
  return plan;
}

void warn_of_risks(const catalog::Stream& stream, const std::vector<Move>& moves) {
  const auto incomplete = std::find_if(moves.begin(), moves.end(), [](const Move& move) {
    return move.stored && move.to == move.bounds.oldest &&
           move.stored->first_offset < std::min(move.bounds.oldest, move.from());
  });
  if (incomplete != moves.end()) {
    pg::report(WARNING, Error("01000", "Kafka no longer holds all the messages that were loaded")
                            .with_detail(concat("The oldest in ", incomplete->partition.describe(),
                                                " is at offset ", incomplete->bounds.oldest,
                                                ". A reload cannot bring back earlier ones.")));
  }
  const bool replays =
      std::any_of(moves.begin(), moves.end(), [](const Move& move) { return move.replayed() > 0; });
  if (replays && stream.mode == Mode::Insert && OidIsValid(stream.target) && !is_empty(stream.target)) {
    pg::report(WARNING,
               Error("01000", concat("the replay will duplicate rows in ", pg::relation_name(stream.target)))
                   .with_detail("Where a unique index forbids that, the messages become dead letters.")
                   .with_hint("To reload the table, TRUNCATE it in the same transaction, before the reset."));
  }
}

void apply(const catalog::Stream& stream, const Plan& plan, bool moves_all) {
  kafka::Offsets offsets;
  for (const Move& move : plan.moves) offsets[move.partition] = move.to;
  for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
    if (moves_all && stored.selected && !plan.survey.contains(partition))
      catalog::retire_offset(stream.name, partition);
  }
  catalog::reset_offsets(stream.name, offsets);
  catalog::claim_start_from(stream.name);

  // A stream that failed at some offset has now been told where to go on.
  const catalog::Control control = catalog::read_control(stream.name);
  if (control.wanted != Wanted::Failed) return change_state(stream, control.wanted);
  const bool is_cured = control.failure && control.failure->partition &&
                        (moves_all || offsets.contains(*control.failure->partition));
  change_state(stream, is_cured ? Wanted::Running : Wanted::Failed,
               is_cured ? std::nullopt : control.failure);
}

std::string describe_as_json(const std::vector<Move>& moves) {
  std::vector<std::string> items;
  items.reserve(moves.size());
  for (const Move& move : moves) {
    items.push_back(catalog::move_as_json(move.partition, move.from(), move.to));
  }
  return concat(R"({"partitions":[)", join(items, ","), "]}");
}

Datum reset(FunctionCallInfo fcinfo) {
  const pg::Arguments arguments(fcinfo);
  const auto name = arguments.required<std::string>(0, "name");
  const auto position_text = arguments.required<std::string>(1, "to_position");
  const bool is_dry_run = arguments.required<bool>(2, "dry_run");
  const kafka::Position position = catalog::parse_position(position_text);
  // The lock comes before the survey, so that "latest" cannot be behind what the stream has loaded.
  const catalog::Stream stream = is_dry_run ? catalog::own_stream(name) : catalog::lock_own_stream(name);
  const Plan plan = make_plan(stream, position);
  warn_of_risks(stream, plan.moves);

  std::optional<pg::Uuid> reset_id;
  if (!is_dry_run) {
    reset_id = pg::Uuid::random();
    apply(stream, plan, position.kind != kafka::Position::Kind::Offsets);
    catalog::record_event(name, "reset",
                          concat("reset to ", in_quotes(position_text), " by ", pg::role_name(GetUserId())),
                          describe_as_json(plan.moves), reset_id);
  }
  pg::ResultSet result(fcinfo);
  for (const Move& move : plan.moves) {
    result.add(reset_id, move.partition.topic, move.partition.number, move.bounds.oldest, move.bounds.newest,
               move.stored ? std::optional(move.from()) : std::nullopt, move.to, move.replayed(),
               move.skipped(), catalog::count_dead_letters(name, move.partition, move.to, move.from()));
  }
  return 0;
}

}  // namespace
}  // namespace kafka_stream

KAFKA_STREAM_SQL_FUNCTION(kafka_offset_reset, kafka_stream::reset)
