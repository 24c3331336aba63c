#include "worker/hold.h"

#include <algorithm>
#include <csignal>

#include "pg/broker_wait.h"
#include "worker/announce.h"
#include "worker/shared.h"

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

// The server then waits five seconds more, and says what is in the way.
constexpr auto longest_wait = 2s;

// Returns whether any are left, counting those that have yet to connect.
bool end_workers(Shared& shared, Oid database) {
  bool any_left = false;
  for (WorkerSlot& worker : shared.workers) {
    if (worker.identity.database != database) continue;
    any_left = true;
    worker.retiring = true;
    if (worker.pid != 0) kill(worker.pid, SIGTERM);
  }
  return any_left;
}

void release_holds() {
  with_shared([](Shared& shared) {
    for (Hold& hold : shared.holds) {
      if (hold.pid == MyProcPid) hold = {};
    }
    shared.wake_launcher();
  });
}

}  // namespace

void hold_database(Oid database) {
  at_transaction_end(release_holds);
  bool any_left = false;
  with_shared([&](Shared& shared) {
    auto* free =
        std::find_if(shared.holds.begin(), shared.holds.end(), [](Hold hold) { return hold.pid == 0; });
    if (free != shared.holds.end()) *free = {database, MyProcPid};
    any_left = end_workers(shared, database);
  });
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (any_left && std::chrono::steady_clock::now() < deadline) {
    pg::wait_for_wakeup(10ms);
    with_shared([&](Shared& shared) { any_left = end_workers(shared, database); });
  }
}

void forget_database_at_commit(Oid database) {
  at_commit([database] {
    with_shared([&](Shared& shared) {
      for (TaskSlot& task : shared.tasks()) {
        if (task.identity.database == database) shared.remove_task(task);
      }
    });
  });
}

}  // namespace kafka_stream::worker
