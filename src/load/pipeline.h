#pragma once

#include <functional>
#include <span>

#include "base/message.h"
#include "base/stream_spec.h"
#include "load/isolation.h"
#include "rows/row_builder.h"

namespace kafka_stream {

// Messages into a table, as the current role: what streams and retries of dead letters have in common. The
// relation must be locked. Make and use it within with_spec_settings().
class Pipeline {
 public:
  // Throws if the spec does not fit the relation.
  Pipeline(const StreamSpec& spec, Oid relation, std::shared_ptr<SchemaSource> schemas);

  void build(std::span<const Message> messages, const BuildLimits& limits, RowBatch& batch) {
    builder_.build(messages, limits, batch);
  }

  WriteOutcome write(RowBatch& batch, const ErrorAllowance& allowance, const WriteRules& rules = {});

  // Checks the options that only a write would use.
  void check();

 private:
  const StreamSpec& spec_;
  TargetTable target_;
  const std::optional<Key> key_;
  RowBuilder builder_;
};

}  // namespace kafka_stream
