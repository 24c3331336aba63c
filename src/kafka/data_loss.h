#pragma once

#include <vector>

#include "base/error.h"
#include "kafka/client.h"
#include "kafka/partition.h"

namespace kafka_stream::kafka {

// A partition that cannot be read on from its checkpoint.
struct DataLoss {
  enum class Kind {
    Expired,     // Retention removed messages that were not yet read.
    Shortened,   // It ends before the checkpoint.
    Rewritten,   // The last message read is now another.
    ReadAcross,  // An earlier one is, so the start of the new partition was passed over.
    Removed,     // The topic has fewer partitions than it had.
  };

  Kind kind;
  Partition partition;
  Checkpoint checkpoint;
  Bounds bounds;

  // What happened, with no advice.
  std::string describe() const;
};

// The survey must be newer than the checkpoints. A rewritten partition shows only when it is read.
std::vector<DataLoss> find_losses(const Checkpoints& checkpoints, const Survey& survey);

// Where to go on in each partition that still exists. It may block, so ask through a Request.
Offsets offsets_after_losses(Client& client, const std::vector<DataLoss>& losses);

}  // namespace kafka_stream::kafka
