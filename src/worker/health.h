#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "worker/assignment.h"

namespace kafka_stream::worker {

// Tells people how a task is doing: in status, and once for each change in the log and in `events`.
class Health {
 public:
  // Each has its own trouble: a connection that works says nothing of batches, nor the other way round.
  // The stream's lock is what a task needs before it can connect.
  enum class Part { StreamLock, Kafka, Batch };

  explicit Health(const Assignment& assignment) : assignment_(assignment) {}

  // Returns how long to back off. Trouble that passes within a moment is not shown.
  std::chrono::milliseconds note_error(Part part, const Error& error);
  void note_success(Part part);

  bool is_troubled(Part part) const { return streaks_.at(static_cast<size_t>(part)).errors > 0; }

 private:
  struct Streak {
    int errors = 0;
    std::chrono::steady_clock::time_point since;
    std::string published_sqlstate;
  };

  void publish(const std::string& kind, const std::string& message, int log_level) const;

  const Assignment& assignment_;
  std::array<Streak, 3> streaks_;
  bool is_shown_running_ = false;
};

}  // namespace kafka_stream::worker
