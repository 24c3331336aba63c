#include "publish/storage.h"

#include "catalog/query.h"
#include "pg/encoding.h"
#include "pg/transaction.h"

extern "C" {
#include "access/table.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "catalog/pg_foreign_server_d.h"
#include "commands/vacuum.h"
#include "foreign/foreign.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/inval.h"
}

namespace kafka_stream::publish {
namespace {

const char* pin_name(Oid profile) {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ForeignServerRelationId, profile, 0);
  if (pg::call([&] { return LockAcquire(&tag, AccessShareLock, false, true); }) == LOCKACQUIRE_NOT_AVAIL)
    throw Error(sqlstate::lock_not_available, "the profile is being renamed or dropped");
  const ForeignServer* server = pg::call([&] {
    AcceptInvalidationMessages();
    return GetForeignServerExtended(profile, FSV_MISSING_OK);
  });
  if (server == nullptr || !catalog::is_installed()) throw ProfileGone();
  return server->servername;
}

// Returns its TOAST table, if it was free.
Oid vacuum_if_free(Oid id) {
  if (!ConditionalLockRelationOid(id, ShareUpdateExclusiveLock)) return InvalidOid;
  VacuumParams parameters{};
  parameters.options = VACOPT_VACUUM;
  parameters.freeze_min_age = parameters.freeze_table_age = -1;
  parameters.multixact_freeze_min_age = parameters.multixact_freeze_table_age = -1;
  parameters.log_min_duration = parameters.nworkers = -1;
  parameters.index_cleanup = VACOPTVALUE_ENABLED;
  // That would lock writers out, and they will soon use the space again.
  parameters.truncate = VACOPTVALUE_DISABLED;
  Relation table = table_open(id, NoLock);
  table_relation_vacuum(table, &parameters, nullptr);
  const Oid toast = table->rd_rel->reltoastrelid;
  table_close(table, NoLock);
  return toast;
}

}  // namespace

void transact(Oid profile, const std::function<void(const std::string&)>& work) {
  pg::in_transaction([&] {
    pg::call([] {
      set_config_option("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE, GUC_ACTION_LOCAL, true, 0,
                        false);
    });
    work(pg::from_server(pin_name(profile)));
  });
}

XLogRecPtr flush_last_commit() {
  pg::call([] { XLogFlush(XactLastCommitEnd); });
  return XactLastCommitEnd;
}

// The server's own wait would block the worker's other tasks, and a cancel would end it as if it had
// succeeded.
bool is_replicated(XLogRecPtr place) {
  if (max_wal_senders == 0 || SyncRepStandbyNames == nullptr || *SyncRepStandbyNames == '\0') return true;
  LWLockAcquire(SyncRepLock, LW_SHARED);
  const XLogRecPtr replicated = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH];
  LWLockRelease(SyncRepLock);
  return replicated >= place;
}

size_t vacuum_outbox() {
  int64_t index_bytes = 0;
  pg::in_transaction([&] {
    for (catalog::Record& table :
         catalog::query("SELECT unnest('{kafka_stream.outbox, kafka_stream.publishers}'::regclass[])::oid")) {
      const Oid id = table.next<Oid>();
      pg::call([&] {
        const Oid toast = vacuum_if_free(id);
        if (OidIsValid(toast)) vacuum_if_free(toast);
      });
    }
    index_bytes = catalog::query(R"(
        SELECT pg_indexes_size(oid) + pg_indexes_size(reltoastrelid)
        FROM pg_class WHERE oid = 'kafka_stream.outbox'::regclass)")
                      .at(0)
                      .next<int64_t>();
  });
  return index_bytes;
}

}  // namespace kafka_stream::publish
