#include "worker/retention.h"

#include <algorithm>
#include <map>

#include "catalog/events.h"
#include "catalog/made_partitions.h"
#include "load/partition_ddl.h"
#include "pg/transaction.h"
#include "rows/row_builder.h"
#include "worker/watchdog.h"

extern "C" {
#include "storage/lmgr.h"
#include "utils/syscache.h"
}

namespace kafka_stream::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto between_looks = 5s;
constexpr auto after_meeting_lock = 1s;
constexpr auto between_drops = 100ms;
constexpr auto after_error = 1min;
constexpr size_t most_dropped_at_once = 10;
constexpr size_t most_logged = 100;

bool try_lock(Oid relation, LOCKMODE mode) {
  return pg::call([&] { return ConditionalLockRelationOid(relation, mode); });
}

bool is_used_only_by_workers(Oid table) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
  std::vector<int32_t> holders = holders_of(tag, AccessExclusiveLock);
  if (holders.empty()) return false;
  with_shared([&](Shared& shared) {
    for (const WorkerSlot& worker : shared.workers) std::erase(holders, worker.pid);
  });
  return holders.empty();
}

// To wait for the exclusive lock would make readers queue. Busy workers never all leave the table at once,
// so their batches are waited for, under a lock that keeps out only writers.
bool try_lock_parent(Oid table) {
  if (try_lock(table, AccessExclusiveLock)) return true;
  if (!is_used_only_by_workers(table)) return false;
  pg::call([&] { LockRelationOid(table, ShareRowExclusiveLock); });
  return try_lock(table, AccessExclusiveLock);
}

std::map<Oid, Period> expired_in(const PartitionLayout& layout, const PartitionScheme& scheme) {
  std::map<Oid, Period> expired;
  for (size_t slot = 0; slot < layout.slot_count() && layout.period_of(slot).high <= scheme.oldest_kept();
       ++slot) {
    if (OidIsValid(layout.partition_in(slot)))
      expired.emplace(layout.partition_in(slot), layout.period_of(slot));
  }
  return expired;
}

bool is_lock_trouble(const Error& error) {
  return error.sqlstate == sqlstate::lock_not_available || error.sqlstate == sqlstate::query_canceled;
}

}  // namespace

Clock::time_point Retention::step() {
  if (Clock::now() < due_at_) return due_at_;
  Clock::duration pause = between_looks;
  try {
    assignment_.transact([&](const catalog::Stream& stream, const catalog::Control& control) {
      if (control.wanted != catalog::Wanted::Running) return;
      const StreamSpec spec = stream.spec();
      with_spec_settings(spec, [&] { pause = drop_expired(stream, spec.options); });
    });
  } catch (const Superseded&) {
    throw;
  } catch (const Error& error) {
    pause = is_lock_trouble(error) ? after_meeting_lock : between_looks;
    if (!is_lock_trouble(error)) log_once(concat("retention has failed: ", error.describe()));
  }
  return due_at_ = Clock::now() + pause;
}

Clock::duration Retention::drop_expired(const catalog::Stream& stream, const Options& options) {
  if (!OidIsValid(stream.target) || !try_lock(stream.target, AccessShareLock) ||
      !pg::call([&] { return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(stream.target)); })) {
    return after_meeting_lock;
  }
  if (Clock::now() >= pass_over_until_) passed_over_.clear();
  const PartitionScheme scheme(describe_target(stream.target), options);
  const PartitionLayout layout(stream.target, scheme);
  const std::map<Oid, Period> expired = expired_in(layout, scheme);
  const auto droppable = [&] {
    std::vector<Oid> candidates;
    for (const auto& entry : expired) {
      if (!passed_over_.contains(entry.first)) candidates.push_back(entry.first);
    }
    return candidates.empty() ? candidates : catalog::made_partitions_among(stream.name, candidates);
  };
  if (droppable().empty()) return between_looks;
  if (!try_lock_parent(stream.target)) return after_meeting_lock;
  if (OidIsValid(layout.default_partition()) && !try_lock(layout.default_partition(), AccessExclusiveLock))
    return after_meeting_lock;

  size_t tried = 0;
  // One may have been detached before the lock was taken.
  for (const Oid partition : droppable()) {
    if (!try_lock(partition, AccessExclusiveLock)) continue;
    try {
      pg::in_subtransaction([&] { drop_partition(stream.name, scheme, partition, expired.at(partition)); });
    } catch (const Error& error) {
      if (is_lock_trouble(error)) throw;
      if (passed_over_.empty()) pass_over_until_ = Clock::now() + after_error;
      passed_over_.insert(partition);
      const std::string message =
          concat("retention cannot drop a partition: ", error.message, ". ", error.detail);
      if (log_once(message)) catalog::record_event(stream.name, "warning", message);
    }
    if (++tried == most_dropped_at_once) return between_drops;
  }
  return after_meeting_lock;
}

bool Retention::log_once(const std::string& message) {
  if (logged_.size() >= most_logged || !logged_.insert(message).second) return false;
  pg::report(WARNING, concat("Kafka stream ", in_quotes(assignment_.stream), ": ", message));
  return true;
}

}  // namespace kafka_stream::worker
