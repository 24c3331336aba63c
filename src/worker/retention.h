#pragma once

#include <set>

#include "worker/assignment.h"

namespace kafka_stream::worker {

// Drops the partitions that a stream has made once they are older than its `retention`, between batches and
// while there are none. Whatever stands in its way, it tries again later, and loading goes on.
class Retention {
 public:
  explicit Retention(const Assignment& assignment) : assignment_(assignment) {}

  // Returns when it is next due. Throws Superseded.
  Clock::time_point step();

 private:
  // Returns how soon to look again.
  Clock::duration drop_expired(const catalog::Stream& stream, const Options& options);
  // Returns false if it has been logged before.
  bool log_once(const std::string& message);

  const Assignment& assignment_;
  Clock::time_point due_at_;
  // Partitions that could not be dropped, as for a view on them. They must not hold up the others.
  std::set<Oid> passed_over_;
  Clock::time_point pass_over_until_;
  std::set<std::string> logged_;
};

}  // namespace kafka_stream::worker
