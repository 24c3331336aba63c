#pragma once

#include "pg/server.h"

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "convert/converter.h"
#include "mapping/selector.h"
#include "rows/expression.h"
#include "rows/metadata.h"
#include "rows/row_batch.h"
#include "rows/schemaless.h"
#include "rows/target.h"

namespace kafka_stream {

// Makes a row from a record: each column gets its converted field or metadata, or else its default.
class RowFiller {
 public:
  // `spec` and `targets` must outlive this.
  RowFiller(const StreamSpec& spec, const Targets& targets, SchemaSource* schemas);

  size_t row_bytes() const { return row_bytes_; }

  // See RowBuilder.
  void go_by_message_alone() { goes_by_message_alone_ = true; }

  void start_batch();
  void start_message(const Message& message, std::span<const Value> records, Arena& scratch);
  void start_change(const Change& change, Arena& scratch);
  // Whether the values that follow are, by is_schemaless().
  void set_schemaless(bool is_schemaless) { is_schemaless_ = is_schemaless; }
  // The row is allocated in the batch, but not added to it.
  Row fill(const Value& record, Arena& scratch, RowBatch& batch);
  // Under the option `on_new_field`: the record last filled from, and the part of it that is new, if any.
  struct Untaken {
    Value record;
    Value fields;
  };
  std::optional<Untaken> take_untaken() { return std::exchange(untaken_, std::nullopt); }
  // For rows that come from no record: one in which every column is absent, and a value for any column.
  Row allocate_row(RowBatch& batch) const;
  NullableDatum convert(size_t index, const Value& value, Arena& arena);

  // A unit that a message's values fixed holds only if the message is accepted.
  void keep_inferred_units(RowBatch& batch);
  void forget_inferred_units();

 private:
  enum class Input : uint8_t { Computed, None, Field, Metadata, Rest };

  struct Column {
    const Target* target = nullptr;
    size_t index = 0;
    Input input = Input::None;
    size_t output = 0;  // Of the selector or the metadata.
    SchemalessReading schemaless;
    ColumnRules rules;
    ColumnRules settled_rules;
    std::unique_ptr<Converter> converter;
    std::optional<ColumnDefault> default_value;
  };

  void connect(Column& column);
  void pass_over_known_fields();
  NullableDatum convert(Column& column, const Value& value, Arena& arena);
  void fill_column(Column& column, const std::optional<Value>& value, Row& row, Arena& arena);
  Value available_rest(const Value& record, Row& row, Arena& scratch);
  bool fills_any_column() const;
  Error fills_no_column(const Value& record) const;

  const StreamSpec& spec_;
  const Targets& targets_;
  size_t row_bytes_;
  std::vector<Column> columns_;
  Selector selector_;
  Metadata metadata_;
  std::optional<Untaken> untaken_;
  bool takes_from_fields_ = false;
  bool keeps_every_field_ = false;
  bool has_new_units_ = false;
  bool is_schemaless_ = false;
  bool goes_by_message_alone_ = false;
};

}  // namespace kafka_stream
