#include "worker/config.h"

#include "pg/server.h"

#include <climits>

extern "C" {
#include "utils/guc.h"
}

namespace kafka_stream::config {

bool enabled = true;
int max_workers = 4;
int worker_memory_kb = 256 * 1024;

void define() {
  DefineCustomBoolVariable("kafka_stream.enabled", "Lets streams run on this server.",
                           "Turn it off in a physical copy that must not load.", &enabled, enabled,
                           PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("kafka_stream.max_workers", "Sets the most processes that streams may use.",
                          "They count towards max_worker_processes.", &max_workers, max_workers, 0,
                          most_workers, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("kafka_stream.worker_memory", "Sets the memory that each worker may use.",
                          "The worker's streams share it.", &worker_memory_kb, worker_memory_kb, 16 * 1024,
                          MAX_KILOBYTES, PGC_SIGHUP, GUC_UNIT_KB, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("kafka_stream");
}

}  // namespace kafka_stream::config
