#include "pg/broker_wait.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/sanitizer.h"
#include "kafka/background.h"
#include "pg/guard.h"

extern "C" {
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace kafka_stream::pg {
namespace {

int exit_code = 0;

void exit_at_once() {
  std::fflush(nullptr);
  report_leaks();  // It is one of the handlers that are skipped.
  _exit(exit_code);
}

// Client threads may be running when the process exits, and waiting for them could take for ever. The
// libraries' exit handlers would free what those threads use, and a crash here restarts the whole server.
// So once PostgreSQL has cleaned up, the handler registered last, which runs first, ends the process.
void skip_library_exit_handlers(int code, Datum /*unused*/) {
  exit_code = code;
  std::atexit(exit_at_once);
}

}  // namespace

void prepare_for_threads() {
  static bool exit_is_safe = false;
  if (exit_is_safe) return;
  call([] { on_proc_exit(skip_library_exit_handlers, 0); });
  exit_is_safe = true;
}

std::shared_ptr<kafka::Client> open_client(const kafka::Properties& properties) {
  prepare_for_threads();
  return kafka::Client::open(properties);
}

void wait_for_wakeup(std::chrono::milliseconds longest) {
  const int wakeup = kafka::wakeup_read_fd();
  call([&] {
    WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, wakeup,
                      std::max<long>(longest.count(), 0), PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
  });
  kafka::clear_wakeups();
  check_for_interrupts();
}

}  // namespace kafka_stream::pg
