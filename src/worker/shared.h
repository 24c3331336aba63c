#pragma once

#include "pg/server.h"

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "kafka/partition.h"
#include "worker/config.h"
#include "worker/history.h"

extern "C" {
#include "datatype/timestamp.h"
#include "storage/latch.h"
}

// What the launcher, the workers and the sessions share. It is all derived from the catalog, which stays the
// truth: a stale slot can start a worker, but cannot make it commit anything.
namespace kafka_stream::worker {

template <size_t capacity>
class FixedText {
 public:
  void assign(std::string_view text) { size_ = clip(text, capacity).copy(bytes_.data(), capacity); }
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  size_t size_ = 0;
  std::array<char, capacity> bytes_{};
};

inline constexpr size_t longest_stream_name = 255;
inline constexpr size_t longest_client_stats = 1000;
inline constexpr int no_worker = -1;

// Streams can share a worker if they agree in these.
struct Identity {
  Oid database = InvalidOid;
  Oid owner = InvalidOid;
  // Kerberos has settings that are one for the whole process.
  Oid profile = InvalidOid;

  auto operator<=>(const Identity&) const = default;
};

// In rising order of concern: a stream shows the state of its worst task.
enum class TaskState { Running, Starting, Waiting, Retrying };

struct Trouble {
  FixedText<5> sqlstate;
  FixedText<1000> text;
  bool may_quote_values = false;
};

struct RowRate {
  void add(int64 rows, TimestampTz now);
  double per_second(TimestampTz now) const;

  // Two windows, so that the rate does not drop to nothing as a new one starts.
  TimestampTz older_start = 0;
  TimestampTz newer_start = 0;
  int64 older_rows = 0;
  int64 newer_rows = 0;
};

// One stream's share of partitions, or a profile's publisher, which has no stream and no owner.
struct TaskSlot {
  bool is_publisher() const { return in_use() && !OidIsValid(identity.owner); }
  bool in_use() const { return OidIsValid(identity.database); }
  void set_state(TaskState next);
  void set_blockers(std::span<const int32_t> pids);

  Identity identity;
  FixedText<longest_stream_name> stream;
  int64 revision = 0;
  int index = 0;
  int count = 0;
  uint64 wakeups = 0;  // Of a publisher.

  int worker = no_worker;
  uint32 turn = 0;       // Changes with `worker`, so that a worker notices a task that left it and came back.
  int worker_exits = 0;  // Since it last ran.
  TimestampTz not_before = 0;

  TaskState state = TaskState::Starting;
  TimestampTz state_since = 0;
  Trouble trouble;
  std::array<int32_t, 8> blocked_by{};  // Process ids, then zeros.
  RowRate rate;
  std::optional<int64> lag;
  FixedText<longest_client_stats> client_stats;
};

struct WorkerSlot {
  bool in_use() const { return OidIsValid(identity.database); }

  Identity identity;
  uint32 launch = 0;  // Tells the process that this slot was meant for from one that came too late.
  TimestampTz launched_at = 0;
  int pid = 0;
  Latch* latch = nullptr;
  TimestampTz last_poll_at = 0;
  bool retiring = false;
  // The names of its streams, or of its last ones, each followed by a zero byte.
  FixedText<8192> streams;
  TimestampTz batch_started_at = 0;  // 0 outside a batch.
  TimestampTz batch_deadline = 0;    // 0 if it has none.
  int batch_task = 0;
};

struct ExitedWorker {
  WorkerSlot worker;
  TimestampTz exited_at = 0;
  Trouble reason;
};

struct PartitionSlot {
  struct Key {
    uint64 database_and_number;
    uint64 stream_hash;
    uint64 topic_hash;
  };

  Key key;
  int task;
  kafka::Bounds bounds;
  TimestampTz caught_up_at;  // 0 if it has not been.
};

// A database that a session wants free of workers until its transaction ends.
struct Hold {
  Oid database = InvalidOid;
  int pid = 0;
};

class Shared {
 public:
  static constexpr size_t most_tasks = 2048;

  // Up to the last one in use.
  std::span<TaskSlot> tasks() { return {tasks_.data(), tasks_used_}; }
  std::vector<TaskSlot*> tasks_of(Oid database, std::string_view stream);
  int index_of(const TaskSlot& task) const { return static_cast<int>(&task - tasks_.data()); }
  // Null if there is no room.
  TaskSlot* add_task();
  void remove_task(TaskSlot& task);
  // Tells both workers.
  void assign(TaskSlot& task, int worker);

  // Null if it is unknown, or if there is no room to add it.
  PartitionSlot* partition(Oid database, std::string_view stream, const kafka::Partition& which, bool add);
  void forget_partitions(TaskSlot& task);

  void note_load(TaskSlot& task, int64 rows, int64 bytes, TimestampTz now);
  // Null if there is none. Adding one may take the place of that which has been quiet for longest.
  History* history(Oid database, std::string_view stream, bool add);
  void forget_history(Oid database, std::string_view stream);

  bool is_held(Oid database) const;
  void wake_launcher() const;
  void wake_worker(int worker) const;

  std::array<WorkerSlot, config::most_workers> workers;
  std::array<ExitedWorker, 100> exited_workers;
  std::array<Hold, 64> holds;
  Latch* launcher = nullptr;
  uint32 launches = 0;
  Oid last_probed = InvalidOid;

 private:
  size_t tasks_used_ = 0;
  std::array<TaskSlot, most_tasks> tasks_;
};

// Plain server code, for _PG_init.
void request_shared_memory();

bool is_preloaded();
// Says what to set if it is not.
void require_preload();

// Runs `work` under the lock. It must be brief, and call nothing that can raise a server error.
void with_shared(const std::function<void(Shared&)>& work);

}  // namespace kafka_stream::worker
