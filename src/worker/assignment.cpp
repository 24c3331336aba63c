#include "worker/assignment.h"

#include "catalog/lock.h"
#include "catalog/query.h"
#include "pg/transaction.h"
#include "worker/announce.h"
#include "worker/watchdog.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace kafka_stream::worker {

Blocked::Blocked(const std::string& what_is_locked, std::vector<int32_t> holders)
    : Error(
          sqlstate::lock_not_available,
          concat(what_is_locked, " is locked", holders.empty() ? "" : " by process " + join(holders, ", "))),
      pids(std::move(holders)) {
  hint = "The stream goes on when that transaction ends.";
}

void Assignment::transact(
    const std::function<void(const catalog::Stream&, const catalog::Control&)>& work) const {
  const auto mark_batch = [&](TimestampTz start) {
    with_shared([&](Shared& shared) {
      shared.workers.at(worker).batch_started_at = start;
      shared.workers.at(worker).batch_deadline = 0;
      shared.workers.at(worker).batch_task = slot;
    });
  };
  bool is_current = false;
  mark_batch(GetCurrentTimestamp());
  try {
    pg::in_transaction([&] {
      if (!catalog::try_lock_for_batch(stream)) {
        throw Blocked("the stream", holders_of(catalog::stream_lock_tag(stream), ShareLock));
      }
      if (catalog::is_installed()) {
        const catalog::Control control = catalog::read_control(stream);
        const std::optional<catalog::Stream> definition = catalog::find_stream(stream);
        is_current = definition && control.revision == revision && definition->owner == GetSessionUserId();
        if (is_current) return work(*definition, control);
      }
      // Whoever made the change has usually announced it, but DROP EXTENSION, for one, does not.
      announce_at_commit(stream);
    });
  } catch (...) {
    mark_batch(0);
    throw;
  }
  mark_batch(0);
  if (!is_current) throw Superseded();
}

void Assignment::cancel_batch_after(std::optional<Clock::duration> time) const {
  const TimestampTz deadline = time ? GetCurrentTimestamp() + *time / std::chrono::microseconds(1) : 0;
  with_shared([&](Shared& shared) { shared.workers.at(worker).batch_deadline = deadline; });
}

void Assignment::report(const std::function<void(Shared&, TaskSlot&)>& change) const {
  with_shared([&](Shared& shared) {
    if (slot >= std::ssize(shared.tasks())) return;
    TaskSlot& task = shared.tasks()[slot];
    if (task.worker == worker && task.revision == revision && task.stream.view() == stream)
      change(shared, task);
  });
}

}  // namespace kafka_stream::worker
