#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kafka/client.h"
#include "kafka/destination.h"
#include "kafka/outgoing.h"

// Producing in transactions. The client must have producer_properties(). What takes one blocks, so ask it
// through a Request.
namespace kafka_stream::kafka {

Properties producer_properties(const std::string& transactional_id);

// What a transaction leaves behind to show that it committed: an offset and its metadata, in the consumer
// group that has the transactional id for its name.
struct Mark {
  int64_t number = 0;
  std::string batch;
};

// Fences earlier producers of this id, settles their open transaction, and returns the highest mark.
// `doubtful_topic` is where that transaction may have left one. `reader` must be a consumer: librdkafka
// crashes if a producer asks for a group's offsets just as the group's coordinator moves or starts.
std::optional<Mark> take_over(Client& client, Client& reader, const std::string& id,
                              const std::optional<std::string>& doubtful_topic);

inline constexpr size_t no_chunks = SIZE_MAX;

struct Transaction {
  std::string id;
  Mark mark;
  std::string topic;
  Destination destination;
  // Brokers limit whole batches, which librdkafka never splits. It is given this much at a time.
  size_t chunk_bytes = no_chunks;
  std::function<void(const std::function<void(const Outgoing&)>&)> for_each_message;
};

// A transaction that has certainly not committed.
struct Refusal {
  Error error;
  std::optional<size_t> smaller_chunk;  // Set if that may cure it.
  bool is_client_usable = false;
};

// Returns nothing once it has committed. Throws if the outcome is not known.
std::optional<Refusal> commit(Client& client, const Transaction& transaction);

}  // namespace kafka_stream::kafka
