#pragma once

#include <map>
#include <string>

#include "kafka/client.h"

namespace kafka_stream::kafka {

// Where a topic can be written to just now. A transaction that touches any other partition cannot even abort
// until that one recovers, and its producer can begin no other meanwhile.
struct Destination {
  int32_t partitions = 0;
  std::map<int32_t, Error> unwritable;
};

// Refuses a topic that does not exist, or has no writable partition. It blocks, so ask through a Request.
Destination survey_destination(Client& client, const std::string& topic);

}  // namespace kafka_stream::kafka
