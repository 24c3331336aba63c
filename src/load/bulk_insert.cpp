#include "load/bulk_insert.h"

#include "base/fault.h"
#include "load/bulk_guard.h"
#include "load/bulk_receiver.h"
#include "load/bulk_verdicts.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"
}

namespace kafka_stream {
namespace {

// Returns null if the plan is not an ordinary one.
CachedPlan* ordinary_plan(SPIPlanPtr insert, Oid target) {
  CachedPlan* plan = SPI_plan_get_cached_plan(insert);
  if (plan == nullptr) return nullptr;
  if (list_length(plan->stmt_list) == 1 &&
      plan_allows_bulk(*linitial_node(PlannedStmt, plan->stmt_list), target)) {
    return plan;
  }
  ReleaseCachedPlan(plan, nullptr);
  return nullptr;
}

// Starting the real INSERT checks privileges and read-only mode, takes a command id, shows the statement to
// auditing extensions, and settles which values an error may reveal.
QueryDesc* start(SPIPlanPtr insert, const CachedPlan& plan) {
  const auto* source = static_cast<CachedPlanSource*>(linitial(SPI_plan_get_plan_sources(insert)));
  CommandCounterIncrement();
  PushCopiedSnapshot(GetTransactionSnapshot());
  UpdateActiveSnapshotCommandId();
  QueryDesc* query =
      CreateQueryDesc(linitial_node(PlannedStmt, plan.stmt_list), source->query_string, GetActiveSnapshot(),
                      InvalidSnapshot, None_Receiver, nullptr, nullptr, 0);
  ExecutorStart(query, 0);
  return query;
}

void finish(QueryDesc* query, uint64 row_count) {
  query->estate->es_processed = row_count;
#if PG_VERSION_NUM >= 160000
  query->estate->es_total_processed = row_count;
#endif
  ExecutorFinish(query);
  ExecutorEnd(query);
  FreeQueryDesc(query);
  PopActiveSnapshot();
  CommandCounterIncrement();
}

}  // namespace

bool try_bulk_insert(SPIPlanPtr insert, SPIPlanPtr select, const TargetTable& target, const Shape& shape,
                     RowFeed& feed, Rows rows) {
  feed.forget_progress();
  // A row's constraints are checked before the rows that wait in groups are indexed, so of two faults the
  // later may be met first. Among messages that only changes which is suspected first, but the error of a
  // single message is its verdict.
  if (rows.front()->message == rows.back()->message) return false;
  CachedPlan* plan = pg::call([&] {
    const bool is_allowed = tree_allows_bulk(target.relation) && target_allows_bulk(target, shape);
    return is_allowed ? ordinary_plan(insert, target.relation) : nullptr;
  });
  if (plan == nullptr) return false;
  QueryDesc* query = pg::call([&] { return start(insert, *plan); });
  DestReceiver* receiver = pg::call([&] {
    return make_bulk_receiver(castNode(ModifyTableState, query->planstate), target, shape, feed, rows);
  });
  try {
    feed.send(select, rows.first((rows.size() + bulk_stride - 1) / bulk_stride), receiver);
  } catch (Error& error) {
    // It would hold the stream up, though a row that still waited in a group may have been due to stop it. As
    // a mere suspicion, it has the earlier rows written first, and is then raised by the INSERT.
    if (is_missing_partition(error)) error.raised_in.clear();
    throw;
  }
  pg::call([&] {
    finish(query, rows.size());
    ReleaseCachedPlan(plan, nullptr);
  });
  return true;
}

}  // namespace kafka_stream
