#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "worker/shared.h"

// What shared memory says of the current database's streams. It checks no rights.
namespace kafka_stream::worker {

struct LiveStream {
  Oid owner = InvalidOid;
  int64 revision = 0;
  TaskState state = TaskState::Running;
  TimestampTz state_since = 0;
  double rows_per_second = 0;
  Trouble trouble;
  std::vector<int32_t> blocked_by;
};

struct LivePartition {
  Oid owner;
  kafka::Bounds bounds;
  TimestampTz caught_up_at;
  int pid;
};

struct LiveWorker {
  int pid;
  Oid owner;
  std::vector<std::string> streams;
  TimestampTz started_at;
  TimestampTz last_poll_at;
  std::optional<TimestampTz> exited_at;
  Trouble exit_reason;
  double rows_per_second;
  std::map<std::string, std::string> client_stats;  // JSON, by stream.
};

std::vector<LiveWorker> live_workers();
void forget_exited_worker(int pid);
std::vector<History::Period> live_throughput(const std::string& stream);
std::map<std::string, LiveStream> live_streams();
std::optional<LivePartition> live_partition(const std::string& stream, const kafka::Partition& partition);

std::string_view name_of(TaskState state);

// Why a stream of this identity would get no worker, if it can be told that it would not.
std::optional<std::string> find_worker_shortage(const Identity& identity);
std::string explain_waiting();

}  // namespace kafka_stream::worker
