#pragma once

#include <string>
#include <vector>

#include "kafka/client.h"
#include "kafka/partition.h"

// Questions about topics. They block, so ask them through a Request.
namespace kafka_stream::kafka {

// The topics that a stream's `topic` names. Refuses names that Kafka would.
std::vector<std::string> parse_topics(std::string_view topics);

// It holds exactly that topic.
Metadata describe_topic(Client& client, const std::string& topic);

// The partitions of these topics, or of all if there are none. Their bounds are not filled in.
Survey list_partitions(Client& client, const std::vector<std::string>& topics);
Survey survey_bounds(Client& client, Survey partitions);

// A cheaper survey that looks only for new messages. It sends one request to each partition's leader.
Survey survey_newest(Client& client, Survey known);

// For each partition and time in milliseconds, the first message at or after it, or else the end.
Offsets offsets_for_times(Client& client, const std::map<Partition, int64_t>& times);

bool has_topic(const Survey& survey, std::string_view topic);

PartitionList to_list(const Offsets& offsets);
// Throws if the brokers have refused any of its partitions.
Offsets from_list(const Client& client, const rd_kafka_topic_partition_list_t& list);

}  // namespace kafka_stream::kafka
