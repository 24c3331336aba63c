#include "worker/process.h"

#include "pg/guard.h"

extern "C" {
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
}

namespace kafka_stream::worker {

BackgroundWorker describe_process(const char* type, const char* function, Datum argument) {
  BackgroundWorker process{};
  process.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  process.bgw_start_time = BgWorkerStart_RecoveryFinished;
  process.bgw_restart_time = BGW_NEVER_RESTART;
  process.bgw_main_arg = argument;
  strlcpy(process.bgw_library_name, "kafka_stream", sizeof(process.bgw_library_name));
  strlcpy(process.bgw_function_name, function, sizeof(process.bgw_function_name));
  strlcpy(process.bgw_type, type, sizeof(process.bgw_type));
  strlcpy(process.bgw_name, type, sizeof(process.bgw_name));
  return process;
}

bool start_process(BackgroundWorker process, BackgroundWorkerHandle** handle) {
  process.bgw_notify_pid = MyProcPid;
  MemoryContext caller_context = MemoryContextSwitchTo(TopMemoryContext);
  const bool has_room = pg::call([&] { return RegisterDynamicBackgroundWorker(&process, handle); });
  MemoryContextSwitchTo(caller_context);
  return has_room;
}

void run_process(void (*main)(Datum), Datum argument) {
  pqsignal(SIGTERM, die);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
  pg::entry([&] { main(argument); });
}

void reload_config_if_asked() {
  if (ConfigReloadPending == 0) return;
  ConfigReloadPending = 0;
  pg::call([] { ProcessConfigFile(PGC_SIGHUP); });
}

void set_session_setting(const char* name, const std::string& value) {
  pg::call([&] { SetConfigOption(name, value.c_str(), PGC_SUSET, PGC_S_OVERRIDE); });
}

}  // namespace kafka_stream::worker
