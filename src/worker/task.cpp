#include "worker/task.h"

#include <algorithm>
#include <utility>

#include "base/fault.h"
#include "load/target.h"
#include "pg/encoding.h"
#include "pg/spi.h"
#include "worker/announce.h"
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
constexpr size_t bytes_worth_encouraging = size_t{32} << 10;
constexpr size_t messages_worth_a_thread = 2000;
constexpr Clock::time_point never = Clock::time_point::max();

// If a message crashes the server, as a C function in a trigger could, it must not do so as fast as the
// server can restart.
std::chrono::seconds crash_backoff(int unfinished_starts) {
  return unfinished_starts < 3 ? 0s : 1s * (1 << std::min(unfinished_starts - 3, 9));
}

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
  if (std::optional<Error> unfitness = find_unfitness(target, stream.mode)) {
    throw Failed({Failure::Kind::Target, *unfitness, "Correct the target, then call kafka_stream_start."});
  }
}

}  // namespace

Clock::time_point Task::step(const Budget& budget) {
  if (is_finished_) return never;
  try {
    try {
      return step_link(budget);
    } catch (const Failed& failed) {
      fail(failed.failure);
      is_finished_ = true;
    }
  } catch (const Superseded&) {
    is_finished_ = true;
  } catch (...) {
    link_.reset();
    try {
      throw;
    } catch (const Blocked& blocked) {
      connect_at_ = Clock::now() + health_.note_error(Health::Part::Kafka, blocked);
    } catch (...) {
      connect_at_ = Clock::now() + health_.note_error(Health::Part::Kafka, current_error());
    }
    return connect_at_;
  }
  link_.reset();
  return never;
}

void Task::read_settings() {
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
    options_ = stream.spec().options;
    has_settings_ = true;
    const auto backoff = crash_backoff(control.unfinished_starts / assignment_.count);
    if (backoff == 0s) return;
    connect_at_ = Clock::now() + backoff;
    pg::report(WARNING, concat("Kafka stream ", in_quotes(stream.name), " waits ", backoff.count(),
                               " s, as its worker has repeatedly ended during its first batch"));
  });
}

Clock::time_point Task::step_link(const Budget& budget) {
  if (!has_settings_ && Clock::now() >= connect_at_) read_settings();
  if (prefetch_.set_budget(budget.prefetch_bytes) || (link_ && link_->is_spent())) link_.reset();
  if (!link_) {
    if (Clock::now() < connect_at_) return connect_at_;
    link_.emplace(assignment_, prefetch_.properties(), losses_);
  }
  Clock::time_point due = link_->step();
  if (kafka::Consumer* consumer = link_->consumer()) {
    due = std::min(due, step_batch(*consumer, budget));
  } else if (link_->is_open()) {
    health_.note_success(Health::Part::Kafka);
  }
  return !link_ || link_->is_spent() ? Clock::now() : due;
}

kafka::GatherLimits Task::gather_limits(const Budget& budget) const {
  return {pace_.limit(options_.batch_rows), std::min(options_.batch_bytes, budget.gathered_bytes)};
}

// Returns whether the batch is full.
bool Task::gather(kafka::Consumer& consumer, const Budget& budget) {
  const bool is_full = consumer.gather(gather_limits(budget));
  const size_t held = consumer.messages().size();
  const size_t taken = held - std::min(std::exchange(held_when_last_seen_, held), held);
  taken_since_encouraging_ += taken * (consumer.bytes_per_message() + kafka::queued_message_overhead);
  if (taken_since_encouraging_ >= bytes_worth_encouraging) {
    taken_since_encouraging_ = 0;
    link_->encourage_fetching();
    link_->step();
  }
  return is_full;
}

Clock::time_point Task::step_batch(kafka::Consumer& consumer, const Budget& budget) {
  const size_t prefetched = consumer.prefetched_messages();
  const bool is_full = gather(consumer, budget);
  if (consumer.rewritten()) {
    link_->handle_losses({*consumer.rewritten()});
    return Clock::now();
  }
  const bool has_messages = !consumer.messages().empty();
  if (!has_messages && consumer.failure()) throw Error(*consumer.failure());
  if (!consumer.failure()) health_.note_success(Health::Part::Kafka);
  if (!has_messages && consumer.advances(0).empty()) return never;

  const Clock::time_point due =
      std::max(retry_batch_at_, is_full ? Clock::time_point() : last_commit_at_ + options_.batch_interval);
  const bool is_due = Clock::now() >= due;
  const bool is_starved = is_due && !is_full && link_->is_behind();
  const bool must_reconnect = has_messages && (is_due || is_full) &&
                              prefetch_.observe(prefetched, consumer.bytes_per_message(), is_starved);
  if (is_due) {
    try {
      commit_batch(consumer, budget, is_full);
    } catch (const Failed&) {
      throw;
    } catch (const Superseded&) {
      throw;
    } catch (const Blocked& blocked) {
      retry_batch_at_ = Clock::now() + health_.note_error(Health::Part::Batch, blocked);
    } catch (...) {
      pace_.note_failure(consumer.messages().size());
      handle_batch_error(current_error());
    }
  }
  if (must_reconnect) link_.reset();
  return is_due ? Clock::now() : due;
}

void Task::commit_batch(kafka::Consumer& consumer, const Budget& budget, bool is_full) {
  const std::string activity = pg::to_server_lossy(concat("loading stream ", in_quotes(assignment_.stream)));
  pgstat_report_activity(STATE_RUNNING, activity.c_str());
  if (!has_noted_start_) {
    assignment_.transact([](const catalog::Stream& stream, const catalog::Control& /*control*/) {
      lock_target(stream);
      catalog::note_start(stream.name);
    });
    has_noted_start_ = true;
  }

  const size_t offered = std::min(consumer.messages().size(), pace_.limit(options_.batch_rows));
  LoadResult result;
  Clock::duration took{};
  const auto load = [&] {
    assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
      const Clock::time_point start = Clock::now();
      lock_target(stream);
      result = load_batch(stream, control, consumer, offered, {options_.batch_rows, budget.row_bytes},
                          rejections_in_a_row_);
      if (!has_committed_) catalog::note_start_finished(stream.name);
      took = Clock::now() - start;
    });
  };
  if (is_full && offered >= messages_worth_a_thread) {
    consumer.while_reading_ahead(gather_limits(budget), load);
  } else {
    load();
  }

  const WriteOutcome& outcome = result.outcome;
  has_committed_ = true;
  last_commit_at_ = Clock::now();
  rejections_in_a_row_ = outcome.rejections_in_a_row;
  if (outcome.done > 0) unknown_errors_in_a_row_ = 0;
  consumer.release(outcome.done, result.advances);
  held_when_last_seen_ = 0;
  assignment_.report([&](Shared& /*shared*/, TaskSlot& task) {
    task.rate.add(result.rows, GetCurrentTimestamp());
    task.set_blockers({});
  });
  if (outcome.stop != WriteOutcome::Stop::None) return stop_at(consumer.messages().front(), outcome);
  if (outcome.done < offered) pace_.note_cut_short(outcome.done);
  pace_.note_success(outcome.done, took, options_.batch_timeout);
  health_.note_success(Health::Part::Batch);
}

void Task::stop_at(const Message& message, const WriteOutcome& outcome) {
  const kafka::Partition partition{std::string(message.topic), message.partition};
  Error error = outcome.error.value_or(Error(sqlstate::internal_error, "unknown error"));
  const std::string place = concat(partition.describe(), " offset ", message.offset);
  if (outcome.stop == WriteOutcome::Stop::UnknownError && ++unknown_errors_in_a_row_ < tries_before_failing) {
    retry_batch_at_ = Clock::now() + health_.note_error(Health::Part::Batch, error);
    return;
  }
  const bool is_run_of_errors =
      outcome.stop == WriteOutcome::Stop::Rejection && outcome.rejections_in_a_row > 0;
  const std::string run =
      concat(" after ", outcome.rejections_in_a_row,
             " rejected messages in a row (max_consecutive_errors): check its format and mapping");
  throw Failed({Failure::Kind::Message, std::move(error),
                concat("The stream stopped at ", place, is_run_of_errors ? run : "",
                       ". Correct the cause and call kafka_stream_start, or make the message a dead letter "
                       "with kafka_stream_skip."),
                partition, message.offset});
}

void Task::handle_batch_error(const Error& error) {
  if (fault_in_write(error) != Fault::Environment && ++unknown_errors_in_a_row_ >= tries_before_failing) {
    throw Failed(
        {Failure::Kind::Target, error, "Correct the target or the mapping, then call kafka_stream_start."});
  }
  retry_batch_at_ = Clock::now() + health_.note_error(Health::Part::Batch, error);
  // The stored offsets may not be the consumer's any more.
  if (error.sqlstate == sqlstate::serialization_failure) link_.reset();
}

void Task::fail(const Failure& failure) {
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    catalog::write_control(stream.name, catalog::Wanted::Failed, failure);
    announce_at_commit(stream.name);
  });
  pg::report(WARNING, Error(failure.error.sqlstate, concat("Kafka stream ", in_quotes(assignment_.stream),
                                                           " has failed: ", failure.error.describe()))
                          .with_hint(failure.advice));
}

}  // namespace kafka_stream::worker
