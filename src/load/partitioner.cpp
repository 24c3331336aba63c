#include "load/partitioner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "catalog/events.h"
#include "catalog/made_partitions.h"
#include "load/partition_ddl.h"
#include "load/partition_times.h"
#include "pg/spi.h"

extern "C" {
#include "storage/lock.h"
#include "utils/timestamp.h"
}

namespace kafka_stream {
namespace {

// Each new partition holds several locks until the transaction ends.
constexpr int64_t most_made_by_worker = 10;
constexpr int64_t most_made_by_user = 100;
// Attaching locks the default partition's readers out until the commit.
constexpr size_t most_messages_with_default_locked = 100;
constexpr size_t most_periods_in_scope = 8;
constexpr int64 suspicious_gap = USECS_PER_DAY * 365 * 20;

// The periods that a default partition has rows of, and when to look again. Finding out means scanning it.
std::map<std::pair<Oid, PartitionTime>, TimestampTz> occupied_until;
constexpr size_t most_occupied = 10'000;

void end_before(RowBatch& batch, size_t message, std::optional<Error> halt = std::nullopt) {
  if (message >= batch.message_count()) return;
  batch.rows.resize(batch.first_rows[message]);
  batch.first_rows.resize(message + 1);
  batch.verdicts.resize(message);
  batch.halt = std::move(halt);
}

}  // namespace

void check_partitioning(const TargetTable& target, const StreamSpec& spec) {
  const Options& options = spec.options;
  if (!options.partition_interval) return check_options_need_no_interval(options);
  const size_t column = PartitionScheme(target, options).column();
  if (options.time_column && target.column_named(*options.time_column, "time_column", spec) != column) {
    throw Error(sqlstate::invalid_parameter,
                concat(R"(option "time_column" is )", in_quotes(*options.time_column), ", but ", target.name,
                       " is partitioned by ", in_quotes(target.columns[column].name)));
  }
  check_may_make_partitions(target);
}

Partitioner::Partitioner(std::string stream, const TargetTable& target, const Options& options,
                         bool in_users_transaction)
    : stream_(std::move(stream)),
      target_(target),
      options_(options),
      in_users_transaction_(in_users_transaction),
      scheme_(target, options),
      layout_(target.relation, scheme_) {}

std::string Partitioner::prepare(RowBatch& batch) {
  judge_times(batch, target_, options_, scheme_, layout_);
  make_partitions(batch);
  return limit_reach(batch);
}

void Partitioner::make_partitions(RowBatch& batch) {
  const size_t column = scheme_.column();
  for (const Row& row : batch.rows) {
    if (!may_be_inserted(row) || row.nulls[column] || batch.verdicts[row.message] != Verdict::Loaded)
      continue;
    const bool default_is_locked = made_ > 0 && OidIsValid(layout_.default_partition());
    if (default_is_locked && !in_users_transaction_ && row.message >= most_messages_with_default_locked)
      return end_before(batch, row.message);
    const PartitionTime time = scheme_.time_of(row.values[column]);
    if (layout_.covers(time) || left_to_default_.contains(time) || !PartitionScheme::has_period(time) ||
        provide_for(time, row.message == 0)) {
      continue;
    }
    if (!in_users_transaction_ || !refusal_) return end_before(batch, row.message, refusal_);
    batch.verdicts[row.message] = Verdict::Rejected;
    batch.rejections.insert_or_assign(row.message, *refusal_);
  }
}

bool Partitioner::provide_for(PartitionTime time, bool is_first_message) {
  const Period whole = scheme_.period_of(time);
  const auto clipped = [&](Period gap) {
    return Period{std::max(whole.low, gap.low), std::min(whole.high, gap.high)};
  };
  const Period wanted = clipped(layout_.period_of(layout_.slot_of(time)));
  const auto occupied = occupied_until.find({layout_.default_partition(), wanted.low});
  if (occupied != occupied_until.end() && GetCurrentTimestamp() < occupied->second) {
    left_to_default_ = wanted;
    return true;
  }

  if (!is_locked_) {
    // The messages before this one need not wait with it.
    const bool may_wait = is_first_message || in_users_transaction_;
    if (!may_wait && OidIsValid(layout_.default_partition())) return false;
    if (!lock_for_attaching(target_, may_wait)) return false;
    is_locked_ = true;
    if (in_users_transaction_) made_ = catalog::partitions_made_in_transaction(stream_);
    // Whoever had the lock may have made this very partition.
    layout_ = PartitionLayout(target_.relation, scheme_);
    if (layout_.covers(time)) return true;
  }
  if (layout_.partition_count() >= options_.max_partitions) {
    refusal_ = too_many_partitions(time);
    return false;
  }
  if (made_ >= (in_users_transaction_ ? most_made_by_user : most_made_by_worker)) {
    if (!in_users_transaction_) return false;
    refusal_ = Error(sqlstate::limit_exceeded,
                     concat("it needs a new partition, and this transaction has made ", made_, " already"))
                   .with_hint("Retry it in another transaction.");
    return false;
  }
  const Period gap = layout_.period_of(layout_.slot_of(time));
  make(clipped(gap), gap);
  return true;
}

void Partitioner::make(Period period, Period gap) {
  if (!make_partition(stream_, target_, scheme_, layout_, period)) {
    left_to_default_ = period;
    if (occupied_until.size() >= most_occupied) occupied_until.clear();
    const std::pair key(layout_.default_partition(), period.low);
    if (!occupied_until.insert_or_assign(key, GetCurrentTimestamp() + USECS_PER_MINUTE).second) return;
    return warn(concat("rows from ", scheme_.text_of(period.low), " to ", scheme_.text_of(period.high),
                       " go to the default partition ", pg::relation_name(layout_.default_partition()),
                       ", which has some already"),
                "Move them into a partition of their own.");
  }
  ++made_;
  layout_ = PartitionLayout(target_.relation, scheme_);
  if (period.high < std::min(gap.high, scheme_.now()) - suspicious_gap) {
    warn(concat("made a partition for ", scheme_.text_of(period.low), ", over 20 years before any later one"),
         R"(If a producer's clock is wrong, the option "retention" or "filter" keeps its rows out.)");
  }
  if (layout_.partition_count() == options_.max_partitions - options_.max_partitions / 5) {
    warn(concat(target_.name, " has ", layout_.partition_count(),
                " partitions, and the stream fails when it needs more than ", options_.max_partitions),
         R"(Raise the option "max_partitions", or set "retention".)");
  }
}

void Partitioner::warn(const std::string& message, std::string hint) const {
  catalog::record_event(stream_, "warning", concat(message, ". ", hint));
  pg::report(
      WARNING,
      Error("01000", concat("Kafka stream ", in_quotes(stream_), ": ", message)).with_hint(std::move(hint)));
}

Error Partitioner::too_many_partitions(PartitionTime time) const {
  return Error(sqlstate::configuration_limit,
               concat(in_quotes(scheme_.text_of(time)), " needs a new partition, but ", target_.name, " has ",
                      layout_.partition_count(), " and max_partitions is ", options_.max_partitions))
      .with_hint(R"(Drop or detach partitions, raise the option "max_partitions", or set "retention". )"
                 R"(A longer "partition_interval" needs fewer.)");
}

// Writing to a partition locks it and its indexes, in a table of locks that the whole server shares.
std::string Partitioner::limit_reach(RowBatch& batch) {
  const size_t column = scheme_.column();
  int64 affordable = int64{max_locks_per_xact} * MaxBackends / 3 / (1 + layout_.index_count());
  std::vector<bool> is_reached(layout_.slot_count());
  bool reaches_default = false;
  for (const Row& row : batch.rows) {
    if (row.operation == Operation::Truncate || batch.verdicts[row.message] != Verdict::Loaded) continue;
    const size_t slot = row.nulls[column] ? 0 : layout_.slot_of(scheme_.time_of(row.values[column]));
    if (!OidIsValid(layout_.partition_in(slot))) {
      reaches_default = OidIsValid(layout_.default_partition());
    } else if (!is_reached[slot]) {
      if (--affordable < 0 && row.message > 0 && !in_users_transaction_) {
        end_before(batch, row.message);
        break;
      }
      is_reached[slot] = true;
    }
  }
  // With a foreign partition there is no unique index, so the key may lack the time.
  return reaches_default || target_.traits.has_foreign_table ? "" : condition_for(is_reached);
}

// It names whole partitions, and not the rows' own times: the planner would take a narrow range of new times
// for empty, and prefer to scan it for each row.
std::string Partitioner::condition_for(const std::vector<bool>& slots) const {
  std::vector<Period> periods;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot]) continue;
    if (slot == 0 || !slots[slot - 1]) periods.push_back(layout_.period_of(slot));
    periods.back().high = layout_.period_of(slot).high;
  }
  if (periods.empty()) return "";
  if (periods.size() > most_periods_in_scope) periods = {{periods.front().low, periods.back().high}};
  const auto compare = [&](std::string_view comparison, PartitionTime bound) {
    if (TIMESTAMP_NOT_FINITE(bound)) return std::string("true");
    return concat("stored.", target_.columns[scheme_.column()].sql, " OPERATOR(pg_catalog.", comparison,
                  ") '", scheme_.text_of(bound), '\'');
  };
  std::vector<std::string> tests;
  tests.reserve(periods.size());
  for (const Period& period : periods)
    tests.push_back(concat(compare(">=", period.low), " AND ", compare("<", period.high)));
  return concat('(', join(tests, " OR "), ')');
}

}  // namespace kafka_stream
