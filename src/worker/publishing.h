#pragma once

#include <optional>

#include "publish/publisher.h"
#include "worker/shared.h"

// Publishers as tasks. One exists from a write to its profile's outbox until it has been idle for a while.
namespace kafka_stream::worker {

void wake_publisher(Oid profile);
void wake_publisher_at_commit(Oid profile);

// Why the profile's publisher has no worker, if that is known.
std::optional<std::string> publisher_trouble(Oid profile);

// A worker's part: as its tasks have one profile, it has at most one publisher.
class Publishing {
 public:
  using Clock = publish::Publisher::Clock;

  void take_assignments(int worker);
  size_t size() const { return publisher_ ? 1 : 0; }
  Clock::time_point step(size_t byte_budget);

 private:
  void let_go_if_unneeded();

  int worker_ = no_worker;
  Oid profile_ = InvalidOid;
  uint64 wakeups_ = 0;
  std::optional<publish::Publisher> publisher_;
  Clock::time_point busy_at_;
};

}  // namespace kafka_stream::worker
