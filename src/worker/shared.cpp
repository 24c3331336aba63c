#include "worker/shared.h"

#include <algorithm>
#include <new>

#include "base/error.h"

extern "C" {
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/hsearch.h"
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {
namespace {

constexpr long most_partitions = 32768;
constexpr const char* shared_name = "kafka_stream";

constexpr size_t most_histories = 1024;

// These are left as the zeros that new shared memory has, so that the unused ones take no RAM.
struct Histories {
  std::array<std::pair<Oid, uint64>, most_histories> owners;
  std::array<History, most_histories> histories;
};

Shared* shared = nullptr;
Histories* histories = nullptr;
HTAB* partitions = nullptr;
LWLock* lock = nullptr;

shmem_request_hook_type previous_request_hook = nullptr;
shmem_startup_hook_type previous_startup_hook = nullptr;

void reserve() {
  if (previous_request_hook != nullptr) previous_request_hook();
  RequestAddinShmemSpace(sizeof(Shared) + sizeof(Histories) +
                         hash_estimate_size(most_partitions, sizeof(PartitionSlot)));
  RequestNamedLWLockTranche(shared_name, 1);
}

void attach() {
  if (previous_startup_hook != nullptr) previous_startup_hook();
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  bool found = false;
  void* memory = ShmemInitStruct(shared_name, sizeof(Shared), &found);
  shared = found ? static_cast<Shared*>(memory) : new (memory) Shared();
  histories = static_cast<Histories*>(ShmemInitStruct("kafka_stream histories", sizeof(Histories), &found));
  HASHCTL layout{};
  layout.keysize = sizeof(PartitionSlot::Key);
  layout.entrysize = sizeof(PartitionSlot);
  partitions = ShmemInitHash("kafka_stream partitions", most_partitions, most_partitions, &layout,
                             HASH_ELEM | HASH_BLOBS | HASH_FIXED_SIZE);
  lock = &GetNamedLWLockTranche(shared_name)->lock;
  LWLockRelease(AddinShmemInitLock);
}

}  // namespace

void RowRate::add(int64 rows, TimestampTz now) {
  constexpr TimestampTz window = 3 * USECS_PER_SEC;
  if (newer_start == 0) older_start = newer_start = now;
  if (now - newer_start >= window) *this = {newer_start, now, newer_rows, 0};
  newer_rows += rows;
}

double RowRate::per_second(TimestampTz now) const {
  const TimestampTz elapsed = std::max<TimestampTz>(now - older_start, USECS_PER_SEC);
  return static_cast<double>(older_rows + newer_rows) * USECS_PER_SEC / static_cast<double>(elapsed);
}

void TaskSlot::set_state(TaskState next) {
  if (next != state || state_since == 0) state_since = GetCurrentTimestamp();
  state = next;
  if (next != TaskState::Retrying) trouble = {};
}

void TaskSlot::set_blockers(std::span<const int32_t> pids) {
  blocked_by = {};
  std::copy_n(pids.begin(), std::min(pids.size(), blocked_by.size()), blocked_by.begin());
}

std::vector<TaskSlot*> Shared::tasks_of(Oid database, std::string_view stream) {
  std::vector<TaskSlot*> found;
  for (TaskSlot& task : tasks()) {
    if (task.identity.database == database && task.stream.view() == stream) found.push_back(&task);
  }
  return found;
}

TaskSlot* Shared::add_task() {
  for (TaskSlot& task : tasks()) {
    if (!task.in_use()) return &task;
  }
  return tasks_used_ < most_tasks ? &tasks_[tasks_used_++] : nullptr;
}

void Shared::remove_task(TaskSlot& task) {
  assign(task, no_worker);
  task = {};
  while (tasks_used_ > 0 && !tasks_[tasks_used_ - 1].in_use()) --tasks_used_;
}

void Shared::assign(TaskSlot& task, int worker) {
  if (task.worker != no_worker) forget_partitions(task);
  wake_worker(task.worker);
  wake_worker(worker);
  task.worker = worker;
  ++task.turn;
  task.blocked_by = {};
  task.rate = {};
  task.client_stats.assign("");
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): having a Shared is having the lock.
PartitionSlot* Shared::partition(Oid database, std::string_view stream, const kafka::Partition& which,
                                 bool add) {
  const std::hash<std::string_view> hash;
  const PartitionSlot::Key key{uint64{database} << 32 | static_cast<uint32>(which.number), hash(stream),
                               hash(which.topic)};
  bool found = false;
  auto* slot =
      static_cast<PartitionSlot*>(hash_search(partitions, &key, add ? HASH_ENTER_NULL : HASH_FIND, &found));
  if (slot != nullptr && !found) slot->caught_up_at = 0;
  return slot;
}

void Shared::note_load(TaskSlot& task, int64 rows, int64 bytes, TimestampTz now) {
  task.rate.add(rows, now);
  std::optional<int64> lag = 0;
  for (const TaskSlot* part :
       task.count == 1 ? std::vector{&task} : tasks_of(task.identity.database, task.stream.view())) {
    lag = lag && part->lag ? std::optional(*lag + *part->lag) : std::nullopt;
  }
  history(task.identity.database, task.stream.view(), true)->add(now, rows, bytes, lag);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
History* Shared::history(Oid database, std::string_view stream, bool add) {
  auto& [owners, all] = *histories;
  const std::pair<Oid, uint64> owner{database, std::hash<std::string_view>()(stream)};
  size_t index = std::find(owners.begin(), owners.end(), owner) - owners.begin();
  if (index < most_histories) return &all.at(index);
  if (!add) return nullptr;
  index = std::find(owners.begin(), owners.end(), std::pair<Oid, uint64>()) - owners.begin();
  if (index == most_histories) {
    index = std::min_element(all.begin(), all.end(),
                             [](const History& left, const History& right) {
                               return left.last_period() < right.last_period();
                             }) -
            all.begin();
  }
  owners.at(index) = owner;
  return &(all.at(index) = {});
}

void Shared::forget_history(Oid database, std::string_view stream) {
  if (const History* found = history(database, stream, false))
    histories->owners.at(found - histories->histories.data()) = {};
}

void Shared::forget_partitions(TaskSlot& task) {
  task.lag.reset();
  HASH_SEQ_STATUS scan;
  hash_seq_init(&scan, partitions);
  while (auto* slot = static_cast<PartitionSlot*>(hash_seq_search(&scan))) {
    if (slot->task == index_of(task)) hash_search(partitions, &slot->key, HASH_REMOVE, nullptr);
  }
}

bool Shared::is_held(Oid database) const {
  return std::any_of(holds.begin(), holds.end(), [&](const Hold& hold) { return hold.database == database; });
}

void Shared::wake_launcher() const {
  if (launcher != nullptr) SetLatch(launcher);
}

void Shared::wake_worker(int worker) const {
  if (worker != no_worker && workers.at(worker).latch != nullptr) SetLatch(workers.at(worker).latch);
}

void request_shared_memory() {
  previous_request_hook = shmem_request_hook;
  shmem_request_hook = reserve;
  previous_startup_hook = shmem_startup_hook;
  shmem_startup_hook = attach;
}

bool is_preloaded() {
  return shared != nullptr;
}

void require_preload() {
  if (is_preloaded()) return;
  throw Error(sqlstate::wrong_state, "kafka_stream is not in shared_preload_libraries")
      .with_hint("Add kafka_stream to shared_preload_libraries in postgresql.conf, and restart the server.");
}

void with_shared(const std::function<void(Shared&)>& work) {
  require_preload();
  LWLockAcquire(lock, LW_EXCLUSIVE);
  try {
    work(*shared);
  } catch (...) {
    LWLockRelease(lock);
    throw;
  }
  LWLockRelease(lock);
}

}  // namespace kafka_stream::worker
