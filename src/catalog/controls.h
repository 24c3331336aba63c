#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "kafka/partition.h"

namespace kafka_stream::catalog {

enum class Wanted { Running, Paused, Stopped, Failed };

std::string_view name_of(Wanted wanted);

// Why a stream needs a person.
struct Failure {
  enum class Kind { Message, DataLoss, Target };

  Kind kind;
  Error error;
  std::string advice;  // What to do about it.
  std::optional<kafka::Partition> partition = std::nullopt;
  std::optional<int64_t> offset = std::nullopt;
};

Failure target_dropped();

// The state that a stream is meant to be in.
struct Control {
  Wanted wanted = Wanted::Stopped;
  // Grows with every change to the stream. A batch commits only under the revision that it was read under.
  int64_t revision = 0;
  // In a stream that has not failed, this is the message that kafka_stream_skip gave up on.
  std::optional<Failure> failure;
  int unfinished_starts = 0;
  std::vector<std::string> unmapped_fields;

  bool needs_worker() const { return wanted == Wanted::Running || wanted == Wanted::Paused; }
};

Control read_control(const std::string& stream);

// Also starts a new revision, and records a change of state in `events`.
void write_control(const std::string& stream, Wanted wanted, const std::optional<Failure>& failure);

// A crash wipes shared memory, so a table counts the starts whose first batch never came to an end.
void note_start(const std::string& stream);
void note_start_finished(const std::string& stream);

void add_unmapped_fields(const std::string& stream, const Control& control,
                         const std::set<std::string>& fields);
void clear_unmapped_fields(const std::string& stream);

}  // namespace kafka_stream::catalog
