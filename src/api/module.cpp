#include "api/database_ddl.h"
#include "pg/server.h"
#include "publish/outbox.h"
#include "worker/config.h"
#include "worker/launcher.h"
#include "worker/publishing.h"
#include "worker/shared.h"

extern "C" {
PG_MODULE_MAGIC;

// NOLINTNEXTLINE(bugprone-reserved-identifier): PostgreSQL looks for this name.
PGDLLEXPORT void _PG_init() {
  // Decoding, dumps and restores work without the preload. Running streams says that it needs it.
  if (!process_shared_preload_libraries_in_progress) return;
  kafka_stream::config::define();
  kafka_stream::worker::request_shared_memory();
  kafka_stream::worker::register_launcher();
  kafka_stream::publish::after_write = kafka_stream::worker::wake_publisher_at_commit;
  kafka_stream::install_database_hook();
}
}
