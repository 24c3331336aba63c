// A worker: one connection to a database, as one role, on which tasks take turns.

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <list>

#include "pg/broker_wait.h"
#include "pg/encoding.h"
#include "pg/transaction.h"
#include "worker/process.h"
#include "worker/publishing.h"
#include "worker/schedule.h"
#include "worker/task.h"

extern "C" {
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_sleep = 5s;
constexpr auto longest_farewell = 250ms;
constexpr TimestampTz first_restart_delay = USECS_PER_SEC / 20;
constexpr TimestampTz longest_restart_delay = 10 * USECS_PER_SEC;

int my_slot = no_worker;
Trouble last_words;
emit_log_hook_type previous_log_hook = nullptr;

// A FATAL error does not unwind, so this is the only way for status to learn why the worker ended.
void keep_last_words(ErrorData* error) {
  if (error->elevel >= ERROR && error->message != nullptr) {
    last_words.sqlstate.assign(unpack_sql_state(error->sqlerrcode));
    last_words.text.assign(error->message);
  }
  if (previous_log_hook != nullptr) previous_log_hook(error);
}

void remember_exit(Shared& shared, int code, TimestampTz now) {
  auto& exits = shared.exited_workers;
  ExitedWorker& record =
      *std::min_element(exits.begin(), exits.end(),
                        [](const auto& left, const auto& right) { return left.exited_at < right.exited_at; });
  record = {shared.workers.at(my_slot), now, last_words};
  if (code != 0) return;
  record.reason = {};
  record.reason.text.assign(config::enabled ? "no longer needed" : "kafka_stream.enabled was turned off");
}

void detach(int code, Datum /*unused*/) {
  const TimestampTz now = GetCurrentTimestamp();
  with_shared([&](Shared& shared) {
    last_words.may_quote_values = shared.workers.at(my_slot).batch_started_at != 0;
    for (TaskSlot& task : shared.tasks()) {
      if (task.worker != my_slot) continue;
      task.set_state(code == 0 ? TaskState::Starting : TaskState::Retrying);
      if (code == 0) continue;
      task.trouble = last_words;
      task.not_before =
          now + std::min(first_restart_delay << std::min(task.worker_exits++, 10), longest_restart_delay);
    }
    remember_exit(shared, code, now);
    release_worker(shared, my_slot);
  });
}

std::optional<Identity> attach(uint64 ticket) {
  std::optional<Identity> identity;
  const int worker = static_cast<int>(ticket & UINT32_MAX);
  with_shared([&](Shared& shared) {
    WorkerSlot& slot = shared.workers.at(worker);
    if (slot.launch != ticket >> 32) return;
    slot.pid = MyProcPid;
    slot.latch = MyLatch;
    identity = slot.identity;
    my_slot = worker;
  });
  if (identity) {
    pg::call([] { before_shmem_exit(detach, 0); });
    previous_log_hook = std::exchange(emit_log_hook, keep_last_words);
  }
  return identity;
}

void connect(Identity identity) {
#if PG_VERSION_NUM >= 170000
  constexpr uint32 flags = BGWORKER_BYPASS_ROLELOGINCHECK;
#else
  constexpr uint32 flags = 0;
#endif
  pg::call([&] { BackgroundWorkerInitializeConnectionByOid(identity.database, identity.owner, flags); });
  pg::in_transaction([] {
    pg::prepare_encoding();
    set_session_setting("application_name", "kafka_stream");
    set_session_setting("default_transaction_isolation", "read committed");
    // Below deadlock_timeout, so that in a deadlock it is the worker that gives way, and not a user.
    set_session_setting("lock_timeout", std::to_string(std::clamp(DeadlockTimeout / 2, 1, 500)));
    set_session_setting("exit_on_error", "off");
    set_session_setting("row_security", "on");
    set_session_setting("jit", "off");
#if PG_VERSION_NUM >= 170000
    set_session_setting("transaction_timeout", "0");
#endif
  });
}

void tune_process() {
  // Each stream's client has sockets and pipes that the server does not count.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
#ifdef __GLIBC__
  // Each batch frees what the next will need. Handing it back to the kernel each time costs a page fault for
  // every few dozen messages.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  // Each new client's threads would fill another arena, of up to eight for each core. All would keep that
  // much, as not even malloc_trim shrinks any but the first.
  mallopt(M_ARENA_MAX, 1);
#endif
}

// Three quarters go to the tasks. The rest is for the one batch that is being written, and for the server.
Budget budget_for(size_t task_count) {
  const size_t total = static_cast<size_t>(config::worker_memory_kb) << 10;
  const size_t share = total / 4 * 3 / std::max<size_t>(task_count, 1);
  return {.task_count = task_count,
          .prefetch_bytes = share / 2,
          .gathered_bytes = share / 8,
          .row_bytes = total / 8};
}

class Worker {
 public:
  void run() {
    while (take_assignments()) {
      Clock::time_point due = Clock::now() + longest_sleep;
      try {
        const Budget budget = budget_for(tasks_.size() + publishing_.size());
        for (Task& task : tasks_) due = std::min(due, task.step(budget));
        due = std::min(due, publishing_.step(budget.prefetch_bytes / 2));
        rest_until(due);
      } catch (const Error& error) {
        // A cancel that came just after the batch that it was meant for.
        if (error.sqlstate != sqlstate::query_canceled) throw;
      }
    }
  }

 private:
  // Returns false when the worker should exit.
  bool take_assignments() {
    std::vector<Assignment> assignments;
    bool is_retiring = false;
    with_shared([&](Shared& shared) {
      is_retiring = shared.workers.at(my_slot).retiring;
      shared.workers.at(my_slot).last_poll_at = GetCurrentTimestamp();
      for (const TaskSlot& task : shared.tasks()) {
        if (task.worker != my_slot || task.is_publisher()) continue;
        assignments.push_back({my_slot, shared.index_of(task), std::string(task.stream.view()), task.revision,
                               task.index, task.count, task.turn});
      }
    });
    publishing_.take_assignments(my_slot);
    if (assignments == assignments_) return !is_retiring;
    tasks_.remove_if([&](const Task& task) {
      return std::find(assignments.begin(), assignments.end(), task.assignment()) == assignments.end();
    });
    std::vector<std::string> names;
    std::string listed;
    for (const Assignment& assignment : assignments) {
      if (std::find(assignments_.begin(), assignments_.end(), assignment) == assignments_.end()) {
        tasks_.emplace_back(assignment);
      }
      names.push_back(in_quotes(assignment.stream));
      listed += concat(assignment.stream, '\0');
    }
    if (!listed.empty())
      with_shared([&](Shared& shared) { shared.workers.at(my_slot).streams.assign(listed); });
    assignments_ = std::move(assignments);
    idle_activity_ = pg::to_server_lossy(concat("streams ", join(names, ", ")));
    return !is_retiring;
  }

  void rest_until(Clock::time_point due) {
    pg::call([&] {
      MemoryContextReset(CurrentMemoryContext);
      // Without this, autovacuum would never learn of the rows.
      pgstat_report_stat(false);
      pgstat_report_activity(STATE_IDLE, tasks_.empty() ? "outbox" : idle_activity_.c_str());
    });
    pg::wait_for_wakeup(std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now()));
    reload_config_if_asked();
  }

  std::vector<Assignment> assignments_;
  std::list<Task> tasks_;
  Publishing publishing_;
  std::string idle_activity_;
};

void worker_main(Datum argument) {
  const std::optional<Identity> identity = attach(DatumGetUInt64(argument));
  if (!identity) return;
  tune_process();
  connect(*identity);
  MemoryContextSwitchTo(pg::call(
      [] { return AllocSetContextCreate(TopMemoryContext, "kafka_stream worker", ALLOCSET_DEFAULT_SIZES); }));
  Worker().run();
  // A stream's last offsets may still be on their way to its consumer_group.
  const Clock::time_point deadline = Clock::now() + longest_farewell;
  while (kafka::has_background_work() && Clock::now() < deadline) pg::wait_for_wakeup(10ms);
}

}  // namespace
}  // namespace kafka_stream::worker

KAFKA_STREAM_PROCESS(kafka_stream_worker, kafka_stream::worker::worker_main)
