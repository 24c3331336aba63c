#include "worker/batcher.h"

#include <algorithm>
#include <utility>

#include "base/fault.h"
#include "load/citus_commit.h"
#include "pg/encoding.h"
#include "pg/spi.h"
#include "worker/watchdog.h"

extern "C" {
#include "storage/lmgr.h"
#include "utils/backend_status.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;
using catalog::Failure;

constexpr int tries_before_failing = 3;

// The batch has turned out to write to Citus's nodes, and must start again with that in mind.
struct ReachesNodes : std::exception {};

void lock_target(const catalog::Stream& stream) {
  const Oid target = stream.target;
  if (OidIsValid(target) && !pg::call([&] { return ConditionalLockRelationOid(target, RowExclusiveLock); })) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, target);
    throw Blocked(concat("table ", pg::relation_name(target)), holders_of(tag, RowExclusiveLock));
  }
  if (!pg::call([&] { return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(target)); })) {
    throw Failed(catalog::target_dropped());
  }
}

std::string place_of(const Message& message) {
  return concat(kafka::partition_of(message).describe(), " offset ", message.offset);
}

}  // namespace

kafka::GatherLimits Batcher::limits(size_t byte_budget) const {
  return {pace_.limit(options_.batch_rows), std::min(options_.batch_bytes, byte_budget)};
}

Clock::time_point Batcher::due_at(bool is_full) const {
  const auto interval = std::max<Clock::duration>(options_.batch_interval, dead_versions_.pause());
  return is_full ? retry_at_ : std::max(retry_at_, last_partial_commit_at_ + interval);
}

BatchReport Batcher::load(kafka::Consumer& consumer, const std::optional<kafka::GatherLimits>& read_ahead,
                          size_t row_bytes) {
  const std::string activity = pg::to_server_lossy(concat("loading stream ", in_quotes(assignment_.stream)));
  pgstat_report_activity(STATE_RUNNING, activity.c_str());
  const size_t count = std::min(consumer.messages().size(), pace_.limit(options_.batch_rows));
  LoadResult result;
  try {
    if (!has_started_) mark_start(false);
    const BatchPlan plan{count,
                         {options_.batch_rows, row_bytes},
                         rejections_in_a_row_,
                         novelty_.expects_new_keys(),
                         read_ahead};
    consumer.allowing_read_ahead([&] { result = commit(consumer, plan); });
  } catch (const Failed&) {
    throw;
  } catch (const Superseded&) {
    throw;
  } catch (const ReachesNodes&) {
    return {};
  } catch (const Blocked& blocked) {
    retry_after(blocked);
    return {};
  } catch (const SchemaUnavailable& unavailable) {
    await_schema(unavailable);
    return {};
  } catch (...) {
    Error error = current_error();
    writes_to_nodes_ |= citus::is_from_node(error);
    if (fault_in_write(error) != Fault::Environment && ++unknown_errors_in_a_row_ >= tries_before_failing) {
      throw Failed(
          {Failure::Kind::Target, error, "Correct the target or the mapping, then call kafka_stream_start."});
    }
    if (count == 1)
      error.hint += concat(error.hint.empty() ? "" : " ", "The stream is at ",
                           place_of(consumer.messages().front()), ".");
    pace_.note_failure(count);
    retry_after(error);
    if (has_started_ && !has_survived_) mark_start(true);
    return {.consumer_is_stale = error.sqlstate == sqlstate::serialization_failure};
  }

  const WriteOutcome& outcome = result.outcome;
  has_survived_ = true;
  schema_polls_ = 0;
  if (!read_ahead) last_partial_commit_at_ = Clock::now();
  rejections_in_a_row_ = outcome.rejections_in_a_row;
  if (outcome.done > 0) novelty_.note_batch(outcome.has_met_stored_key);
  if (outcome.done > 0) unknown_errors_in_a_row_ = 0;
  // Behind a parent that is catching up, each new wait starts from the shortest back-off.
  if (outcome.done > 0 && outcome.stop == WriteOutcome::Stop::AwaitsParent)
    health_.note_success(Health::Part::Batch);
  BatchReport report{.rows = result.rows};
  for (const Message& message : consumer.messages().first(outcome.done)) {
    report.bytes += static_cast<int64_t>(message.key.value_or("").size() + message.value.value_or("").size());
  }
  consumer.release(outcome.done, result.advances);
  assignment_.report([](Shared& /*shared*/, TaskSlot& task) { task.set_blockers({}); });
  if (outcome.stop == WriteOutcome::Stop::AwaitsParent && outcome.error) {
    await_parent(consumer.messages(), *outcome.error);
    return report;
  }
  if (outcome.stop != WriteOutcome::Stop::None) {
    stop_at(consumer.messages().front(), outcome);
    return report;
  }
  if (outcome.done < count) pace_.note_cut_short(outcome.done);
  pace_.note_success(outcome.done, last_write_time_, options_.batch_timeout);
  health_.note_success(Health::Part::Batch);
  return report;
}

void Batcher::mark_start(bool is_finished) {
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    if (is_finished) return catalog::note_start_finished(stream.name);
    lock_target(stream);
    catalog::note_start(stream.name);
  });
  (is_finished ? has_survived_ : has_started_) = true;
}

LoadResult Batcher::commit(kafka::Consumer& consumer, BatchPlan plan) {
  if (options_.envelope != Envelope::None)
    plan.first_to_await_parent = parent_wait_.overdue(consumer.messages(), Clock::now());
  plan.on_single_message = [this] { assignment_.cancel_batch_after(std::nullopt); };
  if (writes_to_nodes_) {
    assignment_.transact([](const catalog::Stream& /*stream*/, const catalog::Control& /*control*/) {
      citus::finish_commits();
    });
  }
  LoadResult result;
  catalog::Horizon horizon{};
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
    const Clock::time_point start = Clock::now();
    // Batches aim at batch_timeout, so one is given up only when it is far past. One message takes what it
    // takes.
    if (plan.messages > 1)
      assignment_.cancel_batch_after(options_.batch_timeout +
                                     std::max<Clock::duration>(options_.batch_timeout, 1s));
    lock_target(stream);
    std::optional<Oid> remote = table_on_nodes();
    result = load_batch(stream, control, consumer, plan);
    if (!remote) remote = table_on_nodes();
    if (remote) citus::commit_in_two_phases(*remote);
    if (!has_survived_) catalog::note_start_finished(stream.name);
    assignment_.cancel_batch_after(std::nullopt);
    last_write_time_ = Clock::now() - start;
    if (!result.advances.empty()) horizon = catalog::horizon_of_offsets();
  });
  if (!result.advances.empty()) note_dead_versions(horizon, result.advances.size());
  return result;
}

void Batcher::note_dead_versions(catalog::Horizon horizon, size_t offsets_moved) {
  dead_versions_.note_commit(horizon, offsets_moved);
  const bool is_slowed = dead_versions_.pause() > std::max<Clock::duration>(options_.batch_interval, 1s);
  if (std::exchange(has_warned_of_snapshot_, is_slowed) || !is_slowed) return;
  pg::report(
      WARNING,
      Error(sqlstate::wrong_state, concat("Kafka stream ", in_quotes(assignment_.stream),
                                          " is spacing out its batches because of an old snapshot"))
          .with_detail(concat(dead_versions_.count(), " old versions of its offsets cannot be removed."))
          .with_hint("Look for the oldest backend_xmin in pg_stat_activity, and xmin in "
                     "pg_replication_slots. The stream goes back to normal when that ends."));
}

std::optional<Oid> Batcher::table_on_nodes() {
  const std::optional<Oid> table = citus::written_table();
  if (table && !std::exchange(writes_to_nodes_, true)) throw ReachesNodes();
  return table;
}

void Batcher::stop_at(const Message& message, const WriteOutcome& outcome) {
  Error error = outcome.error.value_or(Error(sqlstate::internal_error, "unknown error"));
  if (outcome.stop == WriteOutcome::Stop::UnknownError && ++unknown_errors_in_a_row_ < tries_before_failing) {
    return retry_after(error);
  }
  const bool is_run_of_errors =
      outcome.stop == WriteOutcome::Stop::Rejection && outcome.rejections_in_a_row > 0;
  const std::string run =
      concat(" after ", outcome.rejections_in_a_row,
             " rejected messages in a row (max_consecutive_errors): check its format and mapping");
  throw Failed({Failure::Kind::Message, std::move(error),
                concat("The stream stopped at ", place_of(message), is_run_of_errors ? run : "",
                       ". Correct the cause and call kafka_stream_start, or make the message a dead letter "
                       "with kafka_stream_skip."),
                kafka::partition_of(message), message.offset});
}

void Batcher::await_parent(std::span<const Message> held, Error violation) {
  parent_wait_.note_violation(held, Clock::now());
  violation.hint = concat("The stream tries ", place_of(held.front()),
                          " again for a minute, as the other table's stream may be behind.");
  retry_after(violation);
}

void Batcher::await_schema(const SchemaUnavailable& unavailable) {
  if (unavailable.has_failed) {
    retry_after(unavailable);
    // Requests back off by themselves, and two waits in a row would only delay the recovery.
    retry_at_ = std::min(retry_at_, unavailable.ask_again_at);
  } else {
    retry_at_ = Clock::now() + 2ms * std::min(++schema_polls_, 100);
  }
  if (!has_survived_) mark_start(true);
}

void Batcher::retry_after(const Error& error) {
  retry_at_ = Clock::now() + health_.note_error(Health::Part::Batch, error);
}

}  // namespace kafka_stream::worker
