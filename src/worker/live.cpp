#include "worker/live.h"

#include <algorithm>
#include <set>

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {

std::map<std::string, LiveStream> live_streams() {
  std::map<std::string, LiveStream> streams;
  const TimestampTz now = GetCurrentTimestamp();
  with_shared([&](Shared& shared) {
    for (const TaskSlot& task : shared.tasks()) {
      if (task.identity.database != MyDatabaseId) continue;
      LiveStream& stream = streams[std::string(task.stream.view())];
      stream.owner = task.identity.owner;
      stream.revision = task.revision;
      stream.rows_per_second += task.rate.per_second(now);
      if (std::pair(task.state, task.state_since) > std::pair(stream.state, stream.state_since)) {
        stream.state = task.state;
        stream.state_since = task.state_since;
        stream.trouble = task.trouble;
      }
      for (const int32_t pid : task.blocked_by) {
        if (pid != 0 && std::count(stream.blocked_by.begin(), stream.blocked_by.end(), pid) == 0) {
          stream.blocked_by.push_back(pid);
        }
      }
    }
  });
  return streams;
}

std::optional<LivePartition> live_partition(const std::string& stream, const kafka::Partition& partition) {
  std::optional<LivePartition> live;
  with_shared([&](Shared& shared) {
    const PartitionSlot* slot = shared.partition(MyDatabaseId, stream, partition, false);
    if (slot == nullptr) return;
    const TaskSlot& task = shared.tasks()[slot->task];
    live = {task.identity.owner, slot->bounds, slot->caught_up_at, shared.workers.at(task.worker).pid};
  });
  return live;
}

std::string_view name_of(TaskState state) {
  constexpr std::array<std::string_view, 4> names{"running", "starting", "waiting", "retrying"};
  return names.at(static_cast<size_t>(state));
}

std::optional<std::string> find_worker_shortage(Oid owner) {
  const Identity identity{MyDatabaseId, owner};
  std::set<Identity> others;
  bool has_worker = false;
  with_shared([&](Shared& shared) {
    for (const TaskSlot& task : shared.tasks()) {
      if (task.in_use() && task.identity != identity) others.insert(task.identity);
      has_worker = has_worker || (task.identity == identity && task.worker != no_worker);
    }
  });
  // The launcher takes one of max_worker_processes, and by default so does logical replication's.
  const int capacity = config::enabled ? std::min(config::max_workers, max_worker_processes - 2) : 0;
  if (has_worker || std::ssize(others) < capacity) return std::nullopt;
  return explain_waiting();
}

std::string explain_waiting() {
  if (!config::enabled) return "kafka_stream.enabled is off";
  return concat(
      "no worker is free. Each database and owner needs one of its own: raise kafka_stream.max_workers (",
      config::max_workers, ") or max_worker_processes (", max_worker_processes, ")");
}

}  // namespace kafka_stream::worker
