#pragma once

#include <map>
#include <string>
#include <vector>

#include "kafka/client.h"
#include "kafka/data_loss.h"

namespace kafka_stream::kafka {

// A message that was read from a topic. While Kafka has the same one there, it is the same topic.
struct Witness {
  Partition partition;
  Checkpoint checkpoint;

  bool operator==(const Witness&) const = default;
};

struct Testimony {
  std::vector<DataLoss> losses;
  // A witness that could not be asked.
  std::optional<Partition> leaderless;
};

// One for each topic that has had a message read.
std::map<std::string, Witness> witnesses_of(const Checkpoints& checkpoints);

// Reads them again, on a client of their own that has witness_tuning(). It blocks, so ask through a Request.
Testimony call_witnesses(Client& client, const std::map<std::string, Witness>& witnesses);
Properties witness_tuning();

}  // namespace kafka_stream::kafka
