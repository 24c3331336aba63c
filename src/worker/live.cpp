#include "worker/live.h"

#include <algorithm>
#include <set>

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {
namespace {

LiveWorker describe(const WorkerSlot& slot) {
  LiveWorker worker{slot.pid, slot.identity.owner, {}, slot.launched_at, slot.last_poll_at, {}, {}, 0, {}};
  // A name that was cut short has no zero after it.
  for (std::string_view rest = slot.streams.view(); rest.find('\0') != std::string_view::npos;) {
    rest.remove_prefix(worker.streams.emplace_back(rest.substr(0, rest.find('\0'))).size() + 1);
  }
  return worker;
}

}  // namespace

std::vector<LiveWorker> live_workers() {
  std::vector<LiveWorker> workers;
  const TimestampTz now = GetCurrentTimestamp();
  with_shared([&](Shared& shared) {
    for (const ExitedWorker& record : shared.exited_workers) {
      if (record.worker.identity.database != MyDatabaseId) continue;
      LiveWorker& worker = workers.emplace_back(describe(record.worker));
      worker.exited_at = record.exited_at;
      worker.exit_reason = record.reason;
    }
    for (int index = 0; index < config::most_workers; ++index) {
      const WorkerSlot& slot = shared.workers.at(index);
      if (slot.identity.database != MyDatabaseId || slot.pid == 0) continue;
      LiveWorker& worker = workers.emplace_back(describe(slot));
      worker.streams.clear();
      for (const TaskSlot& task : shared.tasks()) {
        if (task.worker != index || task.is_publisher()) continue;
        const std::string stream(task.stream.view());
        if (std::count(worker.streams.begin(), worker.streams.end(), stream) == 0)
          worker.streams.push_back(stream);
        worker.rows_per_second += task.rate.per_second(now);
        if (!task.client_stats.view().empty()) worker.client_stats[stream] = task.client_stats.view();
      }
    }
  });
  return workers;
}

void forget_exited_worker(int pid) {
  with_shared([&](Shared& shared) {
    for (ExitedWorker& record : shared.exited_workers) {
      if (record.worker.identity.database == MyDatabaseId && record.worker.pid == pid) record = {};
    }
  });
}

std::vector<History::Period> live_throughput(const std::string& stream) {
  std::vector<History::Period> periods;
  with_shared([&](Shared& shared) {
    if (const History* history = shared.history(MyDatabaseId, stream, false))
      periods = history->periods(GetCurrentTimestamp());
  });
  return periods;
}

std::map<std::string, LiveStream> live_streams() {
  std::map<std::string, LiveStream> streams;
  const TimestampTz now = GetCurrentTimestamp();
  with_shared([&](Shared& shared) {
    for (const TaskSlot& task : shared.tasks()) {
      if (task.identity.database != MyDatabaseId || task.is_publisher()) continue;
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

std::optional<std::string> find_worker_shortage(const Identity& identity) {
  std::set<Identity> others;
  bool has_worker = false;
  with_shared([&](Shared& shared) {
    for (const TaskSlot& task : shared.tasks()) {
      if (task.in_use() && !task.is_publisher() && task.identity != identity) others.insert(task.identity);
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
      "no worker is free. Each database, owner and profile needs one of its own: raise "
      "kafka_stream.max_workers (",
      config::max_workers, ") or max_worker_processes (", max_worker_processes, ")");
}

}  // namespace kafka_stream::worker
