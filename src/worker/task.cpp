#include "worker/task.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "pg/guard.h"
#include "worker/announce.h"

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

constexpr size_t bytes_worth_encouraging = size_t{32} << 10;
constexpr Clock::time_point never = Clock::time_point::max();
// A link that has just opened has yet to show that it can fetch. An empty fetch takes half a second.
constexpr auto probation = 1s;

// If a message crashes the server, as a C function in a trigger could, it must not do so as fast as the
// server can restart.
std::chrono::seconds crash_backoff(int unfinished_starts) {
  return unfinished_starts < 3 ? 0s : 1s * (1 << std::min(unfinished_starts - 3, 9));
}

}  // namespace

Clock::time_point Task::step(const Budget& budget) {
  if (is_finished_) return never;
  try {
    try {
      const Clock::time_point retention_due = retention_ ? retention_->step() : never;
      return std::min(retention_due, step_link(budget));
    } catch (const Failed& failed) {
      fail(failed.failure);
    }
  } catch (const Superseded&) {
    // A new task takes this one's place, if the stream still needs one.
  } catch (const Error& error) {
    return back_off(error);
  } catch (...) {
    return back_off(current_error());
  }
  is_finished_ = true;
  drop_link();
  return never;
}

Clock::time_point Task::back_off(const Error& error) {
  drop_link();
  const bool is_blocked = dynamic_cast<const Blocked*>(&error) != nullptr;
  connect_at_ =
      Clock::now() + health_.note_error(is_blocked ? Health::Part::StreamLock : Health::Part::Kafka, error);
  return connect_at_;
}

void Task::drop_link() {
  if (!link_) return;
  link_.reset();
  held_when_last_seen_ = 0;
#ifdef __GLIBC__
  // The next client may be long in coming, or need far less.
  malloc_trim(0);
#endif
}

void Task::read_settings() {
  std::chrono::seconds backoff{};
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
    const Options options = stream.spec().options;
    batcher_.emplace(assignment_, health_, options);
    if (options.retention && assignment_.index == 0) retention_.emplace(assignment_);
    backoff = crash_backoff(control.unfinished_starts / assignment_.count);
  });
  if (backoff == 0s) return;
  connect_at_ = Clock::now() + backoff;
  const std::string text =
      concat("waiting ", backoff.count(),
             " s, as the worker has repeatedly ended during this stream's first batch. Look "
             "in the server's log for a crash; kafka_stream_start ends the wait");
  pg::report(WARNING, concat("Kafka stream ", in_quotes(assignment_.stream), ": ", text));
  assignment_.report([&](Shared& /*shared*/, TaskSlot& task) {
    task.set_state(TaskState::Retrying);
    task.trouble = {};
    task.trouble.text.assign(text);
  });
}

Clock::time_point Task::step_link(const Budget& budget) {
  if (!batcher_ && Clock::now() >= connect_at_) read_settings();
  if (prefetch_.set_budget(budget.prefetch_bytes) || (link_ && link_->is_spent())) drop_link();
  if (!link_) {
    if (Clock::now() < connect_at_) return connect_at_;
    link_.emplace(assignment_, prefetch_.properties(), losses_);
    login_ = link_->login();
  }
  Clock::time_point due = link_->step(budget.task_count);
  if (link_->is_open()) due = std::min(due, judge_link());
  if (kafka::Consumer* consumer = link_->consumer()) due = std::min(due, step_consumer(*consumer, budget));
  return !link_ || link_->is_spent() ? Clock::now() : due;
}

Clock::time_point Task::judge_link() {
  if (!link_) return never;
  if (health_.is_troubled(Health::Part::StreamLock)) health_.note_success(Health::Part::StreamLock);
  if (const std::optional<kafka::Partition> leaderless = link_->leaderless_partition()) {
    health_.note_error(Health::Part::Kafka,
                       Error(sqlstate::connection_failure, concat(leaderless->describe(), " has no leader")));
    return never;
  }
  const Clock::time_point proven_at = link_->opened_at() + probation;
  if (health_.is_troubled(Health::Part::Kafka) && Clock::now() < proven_at) return proven_at;
  health_.note_success(Health::Part::Kafka);
  return never;
}

Clock::time_point Task::step_consumer(kafka::Consumer& consumer, const Budget& budget) {
  if (!link_ || !batcher_) return never;
  const size_t prefetched = consumer.prefetched_messages();
  const kafka::GatherLimits limits = batcher_->limits(budget.gathered_bytes);
  const bool is_full = consumer.gather(limits);
  if (const std::optional<kafka::DataLoss> rewritten = consumer.rewritten()) {
    link_->handle_losses({*rewritten});
    return Clock::now();
  }
  const size_t held = consumer.messages().size();
  if (const std::optional<Error>& failure = consumer.failure(); failure && held == 0) throw Error(*failure);
  if (held == 0 && consumer.has_leader_moved()) {
    drop_link();
    return Clock::now();
  }
  if (held == 0 && consumer.advances(0).empty()) return never;
  if (!link_->may_load()) return link_->is_verifying() ? never : Clock::now();
  encourage_fetching(consumer);

  const Clock::time_point due = batcher_->due_at(is_full);
  const bool is_due = Clock::now() >= due;
  bool must_reconnect =
      held > 0 && (is_due || is_full) &&
      prefetch_.observe({prefetched, held, consumer.bytes_per_message(),
                         is_due && !is_full && link_->is_behind(), consumer.take_fetch_rounds()});
  if (is_due) {
    const BatchReport batch =
        batcher_->load(consumer, is_full ? std::optional(limits) : std::nullopt, budget.row_bytes);
    must_reconnect |= batch.consumer_is_stale;
    held_when_last_seen_ = 0;
    link_->report_progress(batch.rows, batch.bytes);
  }
  if (must_reconnect) drop_link();
  return is_due ? Clock::now() : due;
}

void Task::encourage_fetching(const kafka::Consumer& consumer) {
  const size_t held = consumer.messages().size();
  const size_t taken = held - std::min(std::exchange(held_when_last_seen_, held), held);
  taken_since_encouraging_ += taken * (consumer.bytes_per_message() + kafka::queued_message_overhead);
  if (taken_since_encouraging_ < bytes_worth_encouraging || !link_) return;
  taken_since_encouraging_ = 0;
  link_->encourage_fetching();
}

void Task::fail(const catalog::Failure& failure) {
  assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
    catalog::write_control(stream.name, catalog::Wanted::Failed, failure);
    announce_at_commit(stream.name);
  });
  pg::report(WARNING, Error(failure.error.sqlstate, concat("Kafka stream ", in_quotes(assignment_.stream),
                                                           " has failed: ", failure.error.describe()))
                          .with_hint(failure.advice));
}

}  // namespace kafka_stream::worker
