#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "worker/assignment.h"

namespace kafka_stream::worker {

// Tells people how a task is doing: in status, and once for each change in the log and in `events`.
class Health {
 public:
  enum class Part { Kafka, Batch };

  explicit Health(const Assignment& assignment) : assignment_(assignment) {}

  // Returns how long to back off. Trouble that passes within a moment is not shown.
  std::chrono::milliseconds note_error(Part part, const Error& error);

  // A connection that works says nothing about whether batches do.
  void note_success(Part part);

 private:
  void publish(const std::string& kind, const std::string& message, int log_level) const;

  const Assignment& assignment_;
  bool is_running_ = false;
  std::optional<Part> troubled_part_;
  std::chrono::steady_clock::time_point troubled_since_;
  int errors_in_a_row_ = 0;
  std::string published_sqlstate_;
};

}  // namespace kafka_stream::worker
