#pragma once

#include "pg/server.h"

#include <functional>
#include <memory>
#include <span>

#include "base/message.h"
#include "base/stream_spec.h"
#include "format/schema_source.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Runs `work` under the spec's time zone, date order and search path. Make and use a RowBuilder inside it.
void with_spec_settings(const StreamSpec& spec, const std::function<void()>& work);

// The field names by position that CSV without names gets from this row type, for StreamSpec::positions.
std::vector<std::string> default_positions(const StreamSpec& spec, Oid row_type);

// Building stops after the message that reaches either of these.
struct BuildLimits {
  size_t rows = SIZE_MAX;
  size_t bytes = SIZE_MAX;  // Of the batch's arena and of the current memory context's growth.
  // Whether the caller adds a batch's `new_columns`. If so, it also stops before a message that needs some.
  bool adds_columns = false;
};

// A column that `expr` computes, and the columns and helper fields that it reads.
struct ComputedColumn {
  size_t column;
  std::vector<size_t> inputs;
};

// The one pipeline from messages to rows. It lives within one transaction, and the spec must outlive it.
class RowBuilder {
 public:
  // Checks the mapping, its sources and its SQL against the row type.
  // With `key_columns`, and if the options say so, a tombstone or an event becomes a Delete row that has just
  // those.
  RowBuilder(const StreamSpec& spec, Oid row_type, std::shared_ptr<SchemaSource> schemas,
             const std::vector<size_t>& key_columns = {});
  ~RowBuilder();

  // For queries, in which a row must not depend on where or when reading began: an inferred unit holds only
  // within its message, and an absent field is NULL whatever its column's default.
  void go_by_message_alone();

  // Fills an empty batch from the start of `messages`. An error that is a message's own fault is its verdict;
  // one of unknown cause is the batch's `halt`; one of the environment is thrown. The batch ends before a
  // message whose schema is not at hand, and if that is the first, SchemaUnavailable is thrown.
  void build(std::span<const Message> messages, const BuildLimits& limits, RowBatch& batch);

  // For the writer, which computes a column again if it finds its inputs in the stored row.
  std::vector<ComputedColumn> computed_columns() const;
  NullableDatum compute(size_t column, const Row& row, Arena& arena);
  // The columns and helper fields of a row.
  size_t row_width() const;

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace kafka_stream
