#pragma once

#include <map>
#include <span>
#include <string>

#include "base/error.h"
#include "base/message.h"
#include "kafka/consumer.h"

namespace kafka_stream::catalog {

// Keeps the rejected messages of a batch, given by their indexes. A message that is being read again loses
// the dead letter that it had, unless that was edited: then the edited one stays, and is the only one.
void store_dead_letters(const std::string& stream, std::span<const Message> messages,
                        const kafka::Advances& advances, const std::map<uint32_t, Error>& rejections);

int64_t count_dead_letters(const std::string& stream, const kafka::Partition& partition, int64_t from_offset,
                           int64_t end_offset);

}  // namespace kafka_stream::catalog
