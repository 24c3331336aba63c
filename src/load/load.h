#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "base/message.h"
#include "catalog/controls.h"
#include "catalog/offsets.h"
#include "catalog/streams.h"
#include "kafka/consumer.h"
#include "load/isolation.h"
#include "rows/row_builder.h"

namespace kafka_stream {

struct BatchPlan {
  size_t messages;
  BuildLimits limits;
  int64_t rejections_in_a_row;
  bool expects_new_keys;
  // If set, the consumer gathers the next batch while this one is written. The caller must allow that.
  std::optional<kafka::GatherLimits> read_ahead;
  size_t first_to_await_parent = SIZE_MAX;
  // Called before the write, if the batch has turned out to be of one message.
  std::function<void()> on_single_message = [] {};
};

struct LoadResult {
  WriteOutcome outcome;
  kafka::Advances advances;
  int64_t rows = 0;
};

// Loads the start of what the consumer holds: its rows, dead letters, counters and offsets, all in the
// current transaction, which holds the locks on the stream and its target. Throws a serialization failure if
// another worker has been there first.
LoadResult load_batch(const catalog::Stream& stream, const catalog::Control& control,
                      kafka::Consumer& consumer, const BatchPlan& plan);

// The stream's spec, with the order that its partitions give to its messages.
StreamSpec spec_for_loading(const catalog::Stream& stream);

void save_inferred_units(const std::string& stream, const RowBatch& batch, size_t messages_done);

}  // namespace kafka_stream
