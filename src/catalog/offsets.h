#pragma once

#include <map>
#include <string>
#include <vector>

#include "kafka/consumer.h"
#include "kafka/partition.h"

namespace kafka_stream::catalog {

struct StoredOffset {
  kafka::Checkpoint checkpoint;
  int64_t first_offset = 0;  // The lowest that the stream has read from.
  bool selected = true;
  bool skip_loss = false;
};

using StoredOffsets = std::map<kafka::Partition, StoredOffset>;

struct Tally {
  int64_t messages = 0;
  int64_t rows = 0;
  int64_t skipped = 0;
  int64_t rejected = 0;
};

StoredOffsets read_offsets(const std::string& stream);

// Leaves alone the partitions that have an offset already.
void add_offsets(const std::string& stream, const kafka::Offsets& offsets);

// Moves partitions to a place whose message is not known.
void reset_offsets(const std::string& stream, const kafka::Offsets& offsets);
// For a partition that no longer exists.
void retire_offset(const std::string& stream, const kafka::Partition& partition);

// Offsets are kept when a stream stops reading a partition, so that it repeats nothing if it reads it again.
void set_selected(const std::string& stream, const kafka::Partition& partition, bool selected);

void allow_losses(const std::string& stream);
void disallow_loss(const std::string& stream, const kafka::Partition& partition);

// Returns false if a partition was not where its advance starts: someone else has read those messages.
bool advance_offsets(const std::string& stream, const kafka::Advances& advances,
                     const std::map<kafka::Partition, Tally>& tallies);

}  // namespace kafka_stream::catalog
