#include "worker/watchdog.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>
#include <span>

#include "pg/guard.h"
#include "worker/shared.h"

extern "C" {
#include "utils/array.h"
#include "utils/fmgrprotos.h"
}

namespace kafka_stream::worker {
namespace {

constexpr TimestampTz slow_batch = USECS_PER_SEC / 5;
constexpr TimestampTz longest_user_wait = USECS_PER_SEC / 2;

using Locks = std::span<const LockInstanceData>;

Locks all_locks() {
  const LockData* data = pg::call(GetLockStatusData);
  return {data->locks, static_cast<size_t>(data->nelements)};
}

bool conflicts(const LockInstanceData& held, const LOCKTAG& tag, LOCKMODE mode) {
  return std::memcmp(&held.locktag, &tag, sizeof(tag)) == 0 &&
         (held.holdMask & GetLockTagsMethodTable(&tag)->conflictTab[mode]) != 0;
}

// Waits for rows are the ordinary price of sharing a table, and do not count.
bool keeps_user_waiting(int worker_pid, const std::set<int>& worker_pids, Locks locks, TimestampTz now) {
  return std::any_of(locks.begin(), locks.end(), [&](const LockInstanceData& waiter) {
    const auto type = waiter.locktag.locktag_type;
    if (waiter.waitLockMode == NoLock || waiter.waitStart == 0 ||
        now - waiter.waitStart < longest_user_wait || worker_pids.contains(waiter.pid) ||
        type == LOCKTAG_TRANSACTION || type == LOCKTAG_TUPLE) {
      return false;
    }
    return std::any_of(locks.begin(), locks.end(), [&](const LockInstanceData& held) {
      return held.pid == worker_pid && conflicts(held, waiter.locktag, waiter.waitLockMode);
    });
  });
}

// The launcher has no database, so it cannot look up the element type as array functions do.
std::vector<int32_t> blockers_of(int pid) {
  ArrayType* array =
      pg::call([&] { return DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(pid))); });
  const auto* pids = reinterpret_cast<const int32_t*>(ARR_DATA_PTR(array));
  return {pids, pids + (ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0])};
}

}  // namespace

void watch_batches(TimestampTz now) {
  std::set<int> worker_pids;
  std::vector<std::pair<int, WorkerSlot>> slow;
  with_shared([&](Shared& shared) {
    for (int worker = 0; worker < config::most_workers; ++worker) {
      const WorkerSlot& slot = shared.workers.at(worker);
      if (slot.pid != 0) worker_pids.insert(slot.pid);
      if (slot.batch_started_at != 0 && now - slot.batch_started_at >= slow_batch)
        slow.emplace_back(worker, slot);
    }
  });
  if (slow.empty()) return;

  const Locks locks = all_locks();
  for (const auto& entry : slow) {
    const WorkerSlot& seen = entry.second;
    const bool must_cancel = keeps_user_waiting(seen.pid, worker_pids, locks, now);
    const std::vector<int32_t> blockers = blockers_of(seen.pid);
    with_shared([&](Shared& shared) {
      const WorkerSlot& slot = shared.workers.at(entry.first);
      if (slot.pid != seen.pid || slot.batch_started_at != seen.batch_started_at) return;
      if (must_cancel || (slot.batch_deadline != 0 && now > slot.batch_deadline)) kill(slot.pid, SIGINT);
      if (blockers.empty() || slot.batch_task >= std::ssize(shared.tasks())) return;
      TaskSlot& task = shared.tasks()[slot.batch_task];
      if (task.worker == entry.first) task.set_blockers(blockers);
    });
  }
}

std::vector<int32_t> holders_of(const LOCKTAG& tag, LOCKMODE mode) {
  std::vector<int32_t> pids;
  for (const LockInstanceData& lock : all_locks()) {
    // A prepared transaction has no process.
    if (lock.pid != MyProcPid && lock.pid != 0 && conflicts(lock, tag, mode)) pids.push_back(lock.pid);
  }
  return pids;
}

}  // namespace kafka_stream::worker
