// The launcher starts every other process, and owns every retry of one.
//
//   a probe or a commit announces a stream      -> its tasks are in shared memory, with no worker
//   schedule() gives each task a worker's slot  -> starting; or waiting, if there is none to give
//   the worker attaches and runs its tasks      -> running or retrying, as it reports
//   the worker exits                            -> its tasks have no worker, and a time before which they get
//   none
//
// All of that is in shared memory, so a launcher that has been restarted simply carries on.

#include "worker/launcher.h"

#include <algorithm>

#include "pg/guard.h"
#include "worker/probe.h"
#include "worker/process.h"
#include "worker/schedule.h"
#include "worker/shared.h"
#include "worker/watchdog.h"

extern "C" {
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"
}

namespace kafka_stream::worker {
namespace {

constexpr long busy_period_ms = 200;
constexpr long idle_period_ms = 60'000;
constexpr TimestampTz longest_start = 10 * USECS_PER_SEC;
constexpr TimestampTz shortage_period = USECS_PER_SEC;

class Launcher {
 public:
  // Returns whether there is anything to keep an eye on.
  bool step() {
    const TimestampTz now = GetCurrentTimestamp();
    // Probes go first, so that one database's workers cannot take the slot that the next probe needs.
    const bool is_probing = prober_.step(now);
    bool has_work = is_probing;
    with_shared([&](Shared& shared) {
      release_stillborn(shared, now);
      place_and_start(shared, now);
      has_work = has_work || !shared.tasks().empty() || count_workers(shared) > 0;
    });
    watch_batches(now);
    return has_work;
  }

 private:
  static int count_workers(const Shared& shared) {
    return static_cast<int>(
        std::count_if(shared.workers.begin(), shared.workers.end(), std::mem_fn(&WorkerSlot::in_use)));
  }

  // The postmaster can fail to fork.
  static void release_stillborn(Shared& shared, TimestampTz now) {
    for (int worker = 0; worker < config::most_workers; ++worker) {
      const WorkerSlot& slot = shared.workers.at(worker);
      if (slot.in_use() && slot.pid == 0 && now - slot.launched_at > longest_start)
        release_worker(shared, worker);
    }
  }

  void place_and_start(Shared& shared, TimestampTz now) {
    if (now >= shortage_ends_at_) room_ = config::most_workers;
    const int capacity = config::enabled ? std::min(config::max_workers, room_) : 0;
    schedule(shared, capacity, now, [&](int worker) {
      const uint64 ticket = uint64{shared.workers.at(worker).launch} << 32 | static_cast<uint32>(worker);
      if (start_process(
              describe_process("kafka_stream worker", "kafka_stream_worker", UInt64GetDatum(ticket)))) {
        return true;
      }
      // Others have the rest of max_worker_processes. Share out what we have, and ask again in a while.
      room_ = count_workers(shared) - 1;
      shortage_ends_at_ = now + shortage_period;
      shared.wake_launcher();
      return false;
    });
  }

  Prober prober_;
  int room_ = config::most_workers;
  TimestampTz shortage_ends_at_ = 0;
};

void forget_launcher(int /*code*/, Datum /*unused*/) {
  with_shared([](Shared& shared) { shared.launcher = nullptr; });
}

void launcher_main(Datum /*unused*/) {
  // A cancel has nothing to cancel here.
  pqsignal(SIGINT, SIG_IGN);
  MemoryContext step_context = pg::call([] {
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    before_shmem_exit(forget_launcher, 0);
    return AllocSetContextCreate(TopMemoryContext, "kafka_stream launcher", ALLOCSET_DEFAULT_SIZES);
  });
  with_shared([](Shared& shared) { shared.launcher = MyLatch; });
  Launcher launcher;
  for (;;) {
    MemoryContextSwitchTo(step_context);
    reload_config_if_asked();
    const long period = launcher.step() ? busy_period_ms : idle_period_ms;
    pg::call([&] {
      MemoryContextReset(step_context);
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, period, PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
    });
  }
}

}  // namespace

void register_launcher() {
  if (IsBinaryUpgrade) return;
  BackgroundWorker launcher = describe_process("kafka_stream launcher", "kafka_stream_launcher", 0);
  launcher.bgw_restart_time = 1;
  RegisterBackgroundWorker(&launcher);
}

}  // namespace kafka_stream::worker

KAFKA_STREAM_PROCESS(kafka_stream_launcher, kafka_stream::worker::launcher_main)
