#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/controls.h"
#include "catalog/streams.h"
#include "worker/shared.h"

namespace kafka_stream::worker {

using Clock = std::chrono::steady_clock;

// Thrown when a lock that the task needs is taken. It tries again, and its worker is not held up.
struct Blocked : Error {
  Blocked(const std::string& what_is_locked, std::vector<int32_t> holders);

  std::vector<int32_t> pids;
};

// Thrown when the stream has changed since the task was made. A new task takes its place if one is needed.
struct Superseded : Error {
  Superseded() : Error(sqlstate::serialization_failure, "the stream has changed") {}
};

// Thrown when the stream needs a person.
struct Failed : Error {
  explicit Failed(catalog::Failure cause) : Error(cause.error), failure(std::move(cause)) {}

  catalog::Failure failure;
};

// What a worker has been told to do: one share of one revision of a stream.
struct Assignment {
  int worker;
  int slot;
  std::string stream;
  int64 revision;
  int index;
  int count;
  uint32 turn;

  bool operator==(const Assignment&) const = default;

  // The fence. Runs `work` in a transaction that holds the stream's lock, if the stream is still as assigned.
  void transact(const std::function<void(const catalog::Stream&, const catalog::Control&)>& work) const;

  // Within transact(): has the launcher cancel the transaction if it is still running by then.
  void cancel_batch_after(std::optional<Clock::duration> time) const;

  // Runs `change` on the task's slot, unless that has gone to another worker or revision.
  void report(const std::function<void(Shared&, TaskSlot&)>& change) const;
};

}  // namespace kafka_stream::worker
