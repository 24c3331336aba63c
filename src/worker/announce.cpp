#include "worker/announce.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "catalog/controls.h"
#include "catalog/profiles.h"
#include "catalog/query.h"
#include "catalog/streams.h"
#include "pg/guard.h"
#include "worker/shared.h"

extern "C" {
#include "access/xact.h"
}

namespace kafka_stream::worker {
namespace {

struct Announcement {
  std::string stream;
  Identity identity;
  int64 revision = 0;
  int task_count = 0;
  bool exists = false;
};

struct Deferred {
  SubTransactionId made_in;  // Invalid for an action that runs after a rollback too.
  std::function<void()> action;
};

std::vector<Deferred> deferred;

Announcement read_announcement(const std::string& name) {
  Announcement announcement{name, {MyDatabaseId, InvalidOid}};
  if (!catalog::is_installed()) return announcement;
  const std::optional<catalog::Stream> stream = catalog::find_stream(name);
  const catalog::Control control = catalog::read_control(name);
  announcement.exists = stream.has_value();
  if (!stream || !control.needs_worker()) return announcement;
  announcement.identity = identity_of(*stream);
  announcement.revision = control.revision;
  announcement.task_count = stream->spec().options.workers;
  return announcement;
}

void apply(Shared& shared, const Announcement& announcement) {
  std::vector<TaskSlot*> tasks = shared.tasks_of(MyDatabaseId, announcement.stream);
  for (int index = 0; index < std::max<int>(announcement.task_count, static_cast<int>(tasks.size()));
       ++index) {
    TaskSlot* task = index < std::ssize(tasks) ? tasks[index] : shared.add_task();
    if (task == nullptr) break;
    if (index >= announcement.task_count) {
      shared.remove_task(*task);
      continue;
    }
    if (task->revision == announcement.revision) continue;
    if (task->identity != announcement.identity) shared.assign(*task, no_worker);
    task->identity = announcement.identity;
    task->stream.assign(announcement.stream);
    task->revision = announcement.revision;
    task->index = index;
    task->count = announcement.task_count;
    task->worker_exits = 0;
    task->not_before = 0;
    task->blocked_by = {};
    task->set_state(TaskState::Starting);
    shared.wake_worker(task->worker);
  }
  if (!announcement.exists) shared.forget_history(MyDatabaseId, announcement.stream);
  shared.wake_launcher();
}

void check_room(const Announcement& announcement) {
  with_shared([&](Shared& shared) {
    const auto tasks = shared.tasks();
    const size_t others = std::count_if(tasks.begin(), tasks.end(), std::mem_fn(&TaskSlot::in_use)) -
                          shared.tasks_of(MyDatabaseId, announcement.stream).size();
    if (others + deferred.size() + announcement.task_count <= Shared::most_tasks) return;
    throw Error(sqlstate::configuration_limit, "too many streams are running on this server")
        .with_detail(concat("The \"workers\" options of all running and paused streams can add up to ",
                            Shared::most_tasks, "."));
  });
}

void on_transaction_event(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_PRE_PREPARE && !deferred.empty()) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot PREPARE a transaction that has changed a Kafka stream or written to a topic"));
  }
  if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT) return;
  for (const Deferred& entry : std::exchange(deferred, {})) {
    try {
      if (event == XACT_EVENT_COMMIT || entry.made_in == InvalidSubTransactionId) entry.action();
    } catch (const std::bad_alloc&) {
      // An error here would be a PANIC.
      elog(WARNING, "kafka_stream ran out of memory while it was telling its workers of a change");
    }
  }
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId ending, SubTransactionId /*parent*/,
                             void* /*unused*/) {
  if (event != SUBXACT_EVENT_ABORT_SUB) return;
  std::erase_if(deferred, [&](const Deferred& entry) { return entry.made_in >= ending; });
}

void defer(SubTransactionId made_in, std::function<void()> action) {
  [[maybe_unused]] static const bool is_listening = pg::call([] {
    RegisterXactCallback(on_transaction_event, nullptr);
    RegisterSubXactCallback(on_subtransaction_event, nullptr);
    return true;
  });
  deferred.push_back({made_in, std::move(action)});
}

}  // namespace

Identity identity_of(const catalog::Stream& stream) {
  return {MyDatabaseId, stream.owner,
          stream.profile ? catalog::profile_id(*stream.profile, true) : InvalidOid};
}

void announce_at_commit(const std::string& stream) {
  // Without the preload there is no one to tell, and the next start reads the catalog.
  if (!is_preloaded()) return;
  Announcement announcement = read_announcement(stream);
  if (announcement.task_count > 0) check_room(announcement);
  at_commit([announcement] { with_shared([&](Shared& shared) { apply(shared, announcement); }); });
}

void announce_if_unknown(const std::string& stream) {
  const Announcement announcement = read_announcement(stream);
  with_shared([&](Shared& shared) {
    if (shared.tasks_of(MyDatabaseId, stream).empty()) apply(shared, announcement);
  });
}

void at_commit(std::function<void()> action) {
  defer(GetCurrentSubTransactionId(), std::move(action));
}

void at_transaction_end(std::function<void()> action) {
  defer(InvalidSubTransactionId, std::move(action));
}

}  // namespace kafka_stream::worker
