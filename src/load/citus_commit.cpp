#include "load/citus_commit.h"

#include "base/text.h"
#include "catalog/query.h"
#include "load/engine.h"
#include "pg/broker_wait.h"
#include "pg/spi.h"
#include "pg/transaction.h"

extern "C" {
#include "access/xact.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/rel.h"
}

namespace kafka_stream::citus {
namespace {

using namespace std::chrono_literals;

// Another session's commit may be under way, which Citus's recovery leaves alone.
constexpr int most_recoveries = 8;

bool is_locked_for_writing(Oid table) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, RowExclusiveLock, false);
#else
  return LockHeldByMe(&tag, RowExclusiveLock);
#endif
}

void execute_as(Oid role, const std::string& sql) {
  pg::as_role(role, [&] {
    pg::with_settings({{"search_path", "pg_catalog, pg_temp"}},
                      [&] { pg::with_spi([&] { pg::execute_without_result(pg::prepare(sql, {})); }); });
  });
}

// As the role whose recovery Citus itself runs, and which the nodes therefore let in.
void recover() {
  const Oid owner =
      catalog::query("SELECT extowner FROM pg_extension WHERE extname = 'citus'").at(0).next<Oid>();
  execute_as(owner, "SELECT recover_prepared_transactions()");
}

}  // namespace

std::optional<Oid> written_table() {
  if (!has_citus()) return std::nullopt;
  // Citus's own statements lock the table that the shards belong to.
  std::vector<catalog::Record> tables = catalog::query(
      "SELECT ARRAY(SELECT logicalrelid::oid FROM pg_dist_partition WHERE partmethod <> 'n' OR colocationid "
      "<> 0)");
  for (const Oid table : tables.at(0).next<std::vector<Oid>>()) {
    if (is_locked_for_writing(table)) return table;
  }
  return std::nullopt;
}

// Citus has no setting or function for this, but chooses it for every INSERT of rows that the coordinator
// selects, even of none. The table's owner runs that, as the stream's may only be allowed to update.
void commit_in_two_phases(Oid table) {
  catalog::Record found = catalog::query(R"sql(
      SELECT relowner, quote_ident(column_to_column_name(logicalrelid, partkey))
      FROM pg_dist_partition JOIN pg_class ON oid = logicalrelid WHERE logicalrelid = $1::regclass)sql",
                                         table)
                              .at(0);
  const Oid owner = found.next<Oid>();
  const std::optional<std::string> column = found.next_optional<std::string>();
  const std::string name = pg::relation_name(table);
  const std::string rows =
      column ? concat('(', *column, ") OVERRIDING SYSTEM VALUE SELECT (NULL::", name, ").", *column)
             : "SELECT";
  execute_as(owner, concat("INSERT INTO ", name, ' ', rows, " WHERE false"));
  // With synchronous_commit off, the nodes would otherwise keep a commit that a crash here undoes.
  pg::call(ForceSyncCommit);
}

// Citus keeps a record of each node's part in a commit, and its recovery removes those that it knows are
// done.
void finish_commits() {
  if (!has_citus()) return;
  const auto recorded = catalog::query("SELECT ARRAY(SELECT gid FROM pg_dist_transaction)")
                            .at(0)
                            .next<std::vector<std::string>>();
  for (int recoveries = 1;; ++recoveries) {
    recover();
    std::vector<catalog::Record> left = catalog::query(R"sql(
        SELECT format('%s:%s', nodename, nodeport)
        FROM pg_dist_transaction JOIN pg_dist_node USING (groupid)
        WHERE gid IN (SELECT unnest($1)) AND isactive AND noderole = 'primary' LIMIT 1)sql",
                                                       recorded);
    if (left.empty()) return;
    if (recoveries == most_recoveries) {
      throw Error(sqlstate::connection_failure, concat("Citus node ", left.front().next<std::string>(),
                                                       " has not confirmed an earlier commit"))
          .with_hint("Check that the node is up. The stream goes on once it has.");
    }
    pg::wait_for_wakeup(recoveries * 2ms);
  }
}

// Citus passes SET LOCAL on only in a transaction block, which a subtransaction counts as.
void with_lock_timeout(const std::function<void()>& work) {
  if (!has_citus()) return work();
  pg::in_subtransaction([&] {
    pg::with_settings({{"citus.propagate_set_commands", "local"}}, [] {
      pg::execute_without_result(pg::prepare(concat("SET LOCAL lock_timeout = ", LockTimeout), {}));
    });
    work();
  });
}

bool is_from_node(const Error& error) {
  return error.raised_in == "ReportResultError";
}

// A transaction keeps the lock on its id until the nodes have answered.
bool is_committing(const std::string& stream) {
  return has_citus() && !catalog::query(R"sql(
      SELECT FROM kafka_stream.offsets o JOIN pg_locks l ON l.transactionid = o.xmin
      WHERE o.stream = $1 AND l.pid <> pg_backend_pid())sql",
                                        stream)
                             .empty();
}

}  // namespace kafka_stream::citus
