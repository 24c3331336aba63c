#include "worker/health.h"

#include <algorithm>
#include <utility>

#include "catalog/events.h"
#include "pg/guard.h"

extern "C" {
#include "common/pg_prng.h"
}

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto first_backoff = 50ms;
constexpr auto longest_backoff = 3000ms;
// A task is announced just before its stream's lock is released, and often meets it.
constexpr auto first_lock_backoff = 2ms;
constexpr auto longest_lock_backoff = 200ms;
constexpr auto passing_moment = 500ms;

}  // namespace

std::chrono::milliseconds Health::note_error(Part part, const Error& error) {
  const auto now = std::chrono::steady_clock::now();
  Streak& streak = streaks_.at(static_cast<size_t>(part));
  if (streak.errors++ == 0) streak.since = now;
  const auto* blocked = dynamic_cast<const Blocked*>(&error);
  // Brokers that do not answer have been waited for already, and a second try would take as long again.
  const bool is_unreachable = part == Part::Kafka && error.sqlstate == sqlstate::connection_failure;
  const bool is_lasting = is_unreachable || now - streak.since >= passing_moment;
  const std::string text = error.describe();

  is_shown_running_ = false;
  assignment_.report([&](Shared& shared, TaskSlot& task) {
    if (blocked != nullptr) {
      task.set_blockers(blocked->pids);
    } else if (error.sqlstate != sqlstate::lock_not_available) {
      task.set_blockers({});
    }
    if (!is_lasting) return;
    task.set_state(TaskState::Retrying);
    task.trouble.sqlstate.assign(error.sqlstate);
    task.trouble.text.assign(text);
    task.trouble.may_quote_values = part == Part::Batch && blocked == nullptr;
    if (is_unreachable) shared.forget_partitions(task);
  });
  if (is_lasting && std::exchange(streak.published_sqlstate, error.sqlstate) != error.sqlstate) {
    publish("error", concat("retrying: ", text), WARNING);
  }
  const int factor = 1 << std::min(streak.errors - 1, 10);
  const std::chrono::milliseconds backoff = blocked != nullptr
                                                ? std::min(first_lock_backoff * factor, longest_lock_backoff)
                                                : std::min(first_backoff * factor, longest_backoff);
  // Two workers that have waited for each other must not try again together.
  return backoff + backoff * static_cast<int>(pg_prng_uint64_range(&pg_global_prng_state, 0, 50)) / 100;
}

void Health::note_success(Part part) {
  Streak& streak = streaks_.at(static_cast<size_t>(part));
  const bool was_published = !streak.published_sqlstate.empty();
  streak = {};
  if (is_shown_running_ ||
      std::any_of(streaks_.begin(), streaks_.end(), [](const Streak& other) { return other.errors > 0; }))
    return;
  is_shown_running_ = true;
  assignment_.report([](Shared& /*shared*/, TaskSlot& task) {
    task.set_state(TaskState::Running);
    task.set_blockers({});
    task.worker_exits = 0;
  });
  if (was_published) publish("state", "recovered", LOG);
}

void Health::publish(const std::string& kind, const std::string& message, int log_level) const {
  pg::report(log_level, concat("Kafka stream ", in_quotes(assignment_.stream), ": ", message));
  try {
    assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
      catalog::record_event(stream.name, kind, message);
    });
  } catch (const Error&) {
    // The trouble may be that nothing can be written. The log and status have it.
  }
}

}  // namespace kafka_stream::worker
