#include "worker/publishing.h"

#include <algorithm>
#include <set>

#include "worker/announce.h"
#include "worker/live.h"

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

// Connecting again takes a good part of a second.
constexpr auto longest_idle = 30s;

TaskSlot* publisher_of(Shared& shared, Oid profile) {
  for (TaskSlot& task : shared.tasks()) {
    if (task.identity == Identity{MyDatabaseId, InvalidOid, profile}) return &task;
  }
  return nullptr;
}

}  // namespace

void wake_publisher(Oid profile) {
  if (!OidIsValid(profile)) return;
  with_shared([&](Shared& shared) {
    TaskSlot* task = publisher_of(shared, profile);
    if (task == nullptr) {
      task = shared.add_task();
      if (task == nullptr) return;
      task->identity = {MyDatabaseId, InvalidOid, profile};
      shared.wake_launcher();
    }
    ++task->wakeups;
    shared.wake_worker(task->worker);
  });
}

// Once for a whole transaction, whatever becomes of its savepoints: a needless wake-up does no harm.
void wake_publisher_at_commit(Oid profile) {
  static std::set<Oid> written;
  if (written.contains(profile)) return;
  at_transaction_end([profile] {
    written.erase(profile);
    wake_publisher(profile);
  });
  written.insert(profile);
}

std::optional<std::string> publisher_trouble(Oid profile) {
  std::optional<std::string> trouble;
  with_shared([&](Shared& shared) {
    const TaskSlot* task = publisher_of(shared, profile);
    if (task == nullptr) return;
    if (task->state == TaskState::Waiting) trouble = explain_waiting();
    if (task->state == TaskState::Retrying)
      trouble = concat("its worker ended with error ", task->trouble.sqlstate.view());
  });
  return trouble;
}

void Publishing::take_assignments(int worker) {
  worker_ = worker;
  std::optional<uint64> wakeups;
  with_shared([&](Shared& shared) {
    profile_ = shared.workers.at(worker).identity.profile;
    TaskSlot* task = publisher_of(shared, profile_);
    if (task == nullptr || task->worker != worker) return;
    wakeups = task->wakeups;
    task->set_state(TaskState::Running);
  });
  if (!wakeups) return publisher_.reset();
  if (!publisher_) publisher_.emplace(profile_);
  if (std::exchange(wakeups_, *wakeups) != *wakeups) publisher_->wake();
}

Publishing::Clock::time_point Publishing::step(size_t byte_budget) {
  if (!publisher_) return Clock::time_point::max();
  if (!publisher_->is_idle()) busy_at_ = Clock::now();
  const Clock::time_point due = publisher_->step(byte_budget);
  if (!publisher_->is_idle()) return due;
  let_go_if_unneeded();
  return Clock::now() + 500ms;
}

void Publishing::let_go_if_unneeded() {
  with_shared([&](Shared& shared) {
    TaskSlot* task = publisher_of(shared, profile_);
    if (task == nullptr || task->worker != worker_ || task->wakeups != wakeups_) return;
    task->worker_exits = 0;
    const auto tasks = shared.tasks();
    const bool are_workers_short = std::any_of(tasks.begin(), tasks.end(), [](const TaskSlot& other) {
      return other.in_use() && other.state == TaskState::Waiting;
    });
    if (!are_workers_short && Clock::now() - busy_at_ < longest_idle) return;
    shared.remove_task(*task);
    shared.wake_launcher();
    publisher_.reset();
  });
}

}  // namespace kafka_stream::worker
