#include "worker/probe.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "catalog/outbox.h"
#include "catalog/profiles.h"
#include "catalog/query.h"
#include "catalog/streams.h"
#include "pg/encoding.h"
#include "pg/transaction.h"
#include "worker/announce.h"
#include "worker/publishing.h"
#include "worker/shared.h"

extern "C" {
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "catalog/pg_database.h"
}

namespace kafka_stream::worker {
namespace {

constexpr TimestampTz retry_delay = 2 * USECS_PER_SEC;
// What DROP DATABASE leaves in datconnlimit if it is interrupted.
constexpr int invalid_database = -2;

std::vector<Oid> list_databases() {
  std::vector<Oid> databases;
  pg::in_transaction([&] {
    pg::call([&] {
      Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
      TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
      while (HeapTuple tuple = heap_getnext(scan, ForwardScanDirection)) {
        const auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
        if (database->datconnlimit != invalid_database &&
            (database->datallowconn || !database->datistemplate)) {
          databases.push_back(database->oid);
        }
      }
      table_endscan(scan);
      table_close(catalog, AccessShareLock);
    });
  });
  return databases;
}

void announce_streams() {
  pg::prepare_encoding();
  if (!catalog::is_installed()) return;
  for (const std::string& profile : catalog::profiles_with_backlog())
    wake_publisher(catalog::profile_id(profile, true));
  for (const std::string& stream : catalog::stream_names()) {
    try {
      pg::in_subtransaction([&] { announce_if_unknown(stream); });
    } catch (const Error& error) {
      // A definition that was damaged by hand must not keep the others from running.
      if (!error.raised_in.empty()) throw;
      pg::report(WARNING, concat("Kafka stream ", in_quotes(stream), " cannot start: ", error.describe()));
    }
  }
}

void probe_main(Datum argument) {
  const Oid database = DatumGetObjectId(argument);
  pg::call(
      [&] { BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN); });
  set_session_setting("lock_timeout", "1s");
  pg::in_transaction(announce_streams);
  with_shared([&](Shared& shared) { shared.last_probed = database; });
}

}  // namespace

Prober::Prober() {
  for (const Oid database : list_databases()) visits_.push_back({database, 0});
}

bool Prober::step(TimestampTz now) {
  if (probe_ != nullptr) {
    pid_t pid = 0;
    if (GetBackgroundWorkerPid(probe_, &pid) != BGWH_STOPPED) return true;
    finish_visit(now);
  }
  if (visits_.empty()) return false;
  const Visit& next = visits_.front();
  bool is_held = false;
  with_shared([&](Shared& shared) {
    shared.last_probed = InvalidOid;
    is_held = shared.is_held(next.database);
  });
  if (!is_held && next.not_before <= now) {
    start_process(
        describe_process("kafka_stream probe", "kafka_stream_probe", ObjectIdGetDatum(next.database)),
        &probe_);
  }
  return true;
}

void Prober::finish_visit(TimestampTz now) {
  pfree(probe_);
  probe_ = nullptr;
  const Oid database = visits_.front().database;
  visits_.pop_front();
  bool succeeded = false;
  with_shared([&](Shared& shared) { succeeded = shared.last_probed == database; });
  if (succeeded) return;
  const std::vector<Oid> databases = list_databases();
  if (std::find(databases.begin(), databases.end(), database) != databases.end()) {
    visits_.push_back({database, now + retry_delay});
  }
}

}  // namespace kafka_stream::worker

KAFKA_STREAM_PROCESS(kafka_stream_probe, kafka_stream::worker::probe_main)
