#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/message.h"
#include "kafka/consumer.h"

namespace kafka_stream::catalog {

// Keeps the rejected messages of a batch, given by their indexes. A message that is being read again loses
// the dead letter that it had, unless that was edited: then the edited one stays, and is the only one.
void store_dead_letters(const std::string& stream, std::span<const Message> messages,
                        const kafka::Advances& advances, const std::map<uint32_t, Error>& rejections);

struct DeadLetter {
  int64_t id;
  Message message;
};

// In the order of their messages. With `ids`, only those of them that are the stream's.
std::vector<int64_t> dead_letter_ids(const std::string& stream,
                                     const std::optional<std::vector<int64_t>>& ids);

// Reads and locks the first of these, up to about `byte_limit`, and takes them off `ids`.
std::vector<DeadLetter> take_dead_letters(std::span<const int64_t>& ids, size_t byte_limit, Arena& arena);

void delete_dead_letters(const std::vector<int64_t>& ids);
void record_new_cause(int64_t id, const Error& error);

int64_t count_dead_letters(const std::string& stream, const kafka::Partition& partition, int64_t from_offset,
                           int64_t end_offset);

}  // namespace kafka_stream::catalog
