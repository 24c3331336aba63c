#pragma once

#include <optional>

#include "catalog/publishers.h"
#include "kafka/producer.h"

namespace kafka_stream::publish {

// What the highest mark in Kafka says of a publisher's stored state.
enum class Verdict {
  Committed,  // The claimed batch is in Kafka.
  Current,    // Kafka has the last batch, and nothing later.
  Unmarked,   // Kafka has no mark of the last batch, but nothing that waits can have been published.
  Forgotten,  // It has none, and the claimed batch may have been.
  Outlived,   // It has none, and rows have waited for long enough for another server's marks to expire.
  Overtaken,  // Another server has published under this id.
};

inline Verdict judge(const catalog::PublisherState& state, const std::optional<kafka::Mark>& mark) {
  if (mark && mark->batch == state.batch) return Verdict::Committed;
  if (mark && mark->batch == state.last_batch) return Verdict::Current;
  if (mark && mark->number >= state.batches) return Verdict::Overtaken;
  if (state.batches > 0 && state.has_old_rows) return Verdict::Outlived;
  return state.batch_has_rows ? Verdict::Forgotten : Verdict::Unmarked;
}

}  // namespace kafka_stream::publish
