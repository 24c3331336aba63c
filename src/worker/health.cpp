#include "worker/health.h"

#include <algorithm>
#include <utility>

#include "catalog/events.h"
#include "pg/guard.h"

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto first_backoff = 50ms;
constexpr auto longest_backoff = 3s;
constexpr auto longest_lock_backoff = 200ms;
constexpr auto passing_moment = 500ms;

}  // namespace

std::chrono::milliseconds Health::note_error(Part part, const Error& error) {
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_part_) troubled_since_ = now;
  troubled_part_ = part;
  const auto* blocked = dynamic_cast<const Blocked*>(&error);
  // Brokers that do not answer have been waited for already, and a second try would take as long again.
  const bool is_unreachable = part == Part::Kafka && error.sqlstate == sqlstate::connection_failure;
  const bool is_lasting = is_unreachable || now - troubled_since_ >= passing_moment;
  const std::string text = error.describe();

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
    if (part == Part::Kafka && blocked == nullptr) shared.forget_partitions(task);
  });
  if (is_lasting && std::exchange(published_sqlstate_, error.sqlstate) != error.sqlstate) {
    is_running_ = false;
    publish("error", concat("retrying: ", text), WARNING);
  }
  const auto backoff = first_backoff * (1 << std::min(errors_in_a_row_++, 10));
  return std::min<std::chrono::milliseconds>(backoff,
                                             blocked != nullptr ? longest_lock_backoff : longest_backoff);
}

void Health::note_success(Part part) {
  if (troubled_part_ == Part::Batch && part == Part::Kafka) return;
  if (is_running_ && !troubled_part_) return;
  is_running_ = true;
  troubled_part_.reset();
  errors_in_a_row_ = 0;
  assignment_.report([](Shared& /*shared*/, TaskSlot& task) {
    task.set_state(TaskState::Running);
    task.set_blockers({});
    task.worker_exits = 0;
  });
  if (!std::exchange(published_sqlstate_, "").empty()) publish("state", "recovered", LOG);
}

void Health::publish(const std::string& kind, const std::string& message, int log_level) const {
  pg::report(log_level, concat("Kafka stream ", in_quotes(assignment_.stream), ": ", message));
  try {
    assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& /*control*/) {
      catalog::record_event(stream.name, kind, message);
      catalog::note_start_finished(stream.name);
    });
  } catch (const Error&) {
    // The trouble may be that nothing can be written. The log and status have it.
  }
}

}  // namespace kafka_stream::worker
