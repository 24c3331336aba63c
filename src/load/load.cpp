#include "load/load.h"
#include "catalog/schemas.h"

#include <algorithm>

#include "catalog/dead_letters.h"
#include "catalog/known_fields.h"
#include "load/new_columns.h"
#include "load/pipeline.h"

namespace kafka_stream {
namespace {

Error overtaken() {
  return {sqlstate::serialization_failure, "another worker has changed the stream's offsets or units"};
}

// The message that kafka_stream_skip gave up on.
std::optional<uint32_t> find_skipped(const catalog::Control& control, std::span<const Message> messages) {
  if (!control.failure || !control.failure->partition) return std::nullopt;
  const kafka::Partition& partition = *control.failure->partition;
  const auto found = std::find_if(messages.begin(), messages.end(), [&](const Message& message) {
    return message.offset == control.failure->offset && message.partition == partition.number &&
           message.topic == partition.topic;
  });
  return found == messages.end() ? std::nullopt : std::optional<uint32_t>(found - messages.begin());
}

std::map<kafka::Partition, catalog::Tally> tally(std::span<const Message> messages, const RowBatch& batch) {
  std::map<kafka::Partition, catalog::Tally> tallies;
  catalog::Tally* current = nullptr;
  for (size_t i = 0; i < messages.size(); ++i) {
    const Message& message = messages[i];
    // A partition's messages all point at the same copy of their topic's name.
    if (i == 0 || message.topic.data() != messages[i - 1].topic.data() ||
        message.partition != messages[i - 1].partition) {
      current = &tallies[kafka::partition_of(message)];
    }
    ++current->messages;
    switch (batch.verdicts[i]) {
      case Verdict::Loaded: current->rows += static_cast<int64_t>(batch.rows_of(i, i + 1).size()); break;
      case Verdict::Skipped: ++current->skipped; break;
      case Verdict::Rejected: ++current->rejected; break;
    }
  }
  return tallies;
}

}  // namespace

StreamSpec spec_for_loading(const catalog::Stream& stream) {
  StreamSpec spec = stream.spec();
  catalog::read_known_fields(stream.name, spec);
  if (spec.options.envelope == Envelope::None) return spec;
  size_t count = 0;
  bool is_split = !spec.options.partitions.empty();
  for (const auto& [partition, stored] : catalog::read_offsets(stream.name)) {
    count += stored.selected ? 1 : 0;
    is_split |= stored.selected && partition.number > 0;
  }
  spec.order = is_split ? MessageOrder::ByPartition : count > 1 ? MessageOrder::ByTopic : MessageOrder::Total;
  return spec;
}

void save_inferred_units(const std::string& stream, const RowBatch& batch, size_t messages_done) {
  for (const InferredUnit& inferred : batch.inferred_units) {
    if (inferred.message >= messages_done) continue;
    if (!catalog::save_inferred_unit(stream, inferred.column, inferred.unit)) throw overtaken();
  }
}

LoadResult load_batch(const catalog::Stream& stream, const catalog::Control& control,
                      kafka::Consumer& consumer, const BatchPlan& plan) {
  const StreamSpec spec = spec_for_loading(stream);
  std::span<const Message> messages = consumer.messages();
  messages = messages.first(std::min(messages.size(), plan.messages));
  const ErrorAllowance allowance{
      spec.options.on_error == OnError::Stop ? 0 : spec.options.max_consecutive_errors,
      plan.rejections_in_a_row, plan.first_to_await_parent};

  RowBatch batch;
  LoadResult result;
  const std::optional<uint32_t> skipped = find_skipped(control, messages);
  if (skipped == 0U && control.failure) {
    // It is not even decoded, as that may be what went wrong.
    batch.verdicts = {Verdict::Rejected};
    batch.first_rows = {0, 0};
    batch.rejections.emplace(0, control.failure->error);
    result.outcome.done = 1;
  } else {
    messages = messages.first(skipped.value_or(messages.size()));
    with_spec_settings(spec, [&] {
      Pipeline pipeline(spec, stream.target, catalog::schemas_of(stream));
      pipeline.build(messages, {plan.limits.rows, plan.limits.bytes, true}, batch);
      if (!batch.new_columns.empty()) return;
      if (batch.message_count() == 1) plan.on_single_message();
      // Until now the other thread was the decoder.
      if (plan.read_ahead) consumer.read_ahead(*plan.read_ahead);
      result.outcome = pipeline.write(batch, allowance,
                                      {.stream = stream.name, .expects_new_keys = plan.expects_new_keys});
    });
  }

  if (!batch.new_columns.empty()) {
    add_columns(stream, batch.new_columns);
    // Everyone waits for the table now.
    BatchPlan only_first = plan;
    only_first.messages = 1;
    only_first.read_ahead.reset();
    return load_batch(stream, control, consumer, only_first);
  }

  messages = messages.first(result.outcome.done);
  result.advances = consumer.advances(messages.size());
  if (result.outcome.stop != WriteOutcome::Stop::None) {
    // The message may have been refused only because another worker has just loaded it.
    const Message& refused = consumer.messages()[messages.size()];
    const kafka::Partition partition = kafka::partition_of(refused);
    const kafka::Checkpoint& unmoved = consumer.checkpoints().at(partition);
    result.advances.try_emplace(partition, kafka::Advance{unmoved.next_offset, unmoved});
  }
  const std::map<kafka::Partition, catalog::Tally> tallies = tally(messages, batch);
  for (const auto& [partition, counts] : tallies) result.rows += counts.rows;
  if (!catalog::advance_offsets(stream.name, result.advances, tallies)) throw overtaken();
  catalog::store_dead_letters(stream.name, messages, result.advances, batch.rejections);
  save_inferred_units(stream.name, batch, messages.size());
  catalog::add_unmapped_fields(stream.name, control, batch.unmapped_fields);
  return result;
}

}  // namespace kafka_stream
