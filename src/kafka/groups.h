#pragma once

#include <string>

#include "kafka/client.h"
#include "kafka/partition.h"

// Consumer groups, which a stream never joins. The client must have the group as its group.id. These block,
// so ask them through a Request.
namespace kafka_stream::kafka {

// Refuses a group whose live members read any of the survey's topics.
void check_group_is_idle(Client& client, const std::string& group, const Survey& survey);

// Only the partitions that have one.
Offsets committed_offsets(Client& client, const Survey& survey);

void commit_offsets(Client& client, const std::string& group, const Offsets& offsets);

}  // namespace kafka_stream::kafka
