#pragma once

#include "fdw/foreign_table.h"

#include "fdw/key_encoder.h"
#include "format/avro_schema.h"
#include "kafka/outgoing.h"

namespace kafka_stream::fdw {

// Turns a foreign table's rows into messages. The current memory context must outlive it.
class RowEncoder {
 public:
  // Refuses a table that cannot be written. The caller has locked it.
  explicit RowEncoder(TopicTable table);

  const TopicTable& table() const { return table_; }
  // Empty in the other formats.
  const std::string& avro_schema() const { return avro_text_; }

  // The message lasts until the next call, and points into the row and the current memory context.
  kafka::Outgoing encode(RowView row);

 private:
  using Column = ColumnReader::Column;
  using Columns = std::vector<Column>;

  struct HeaderColumn {
    std::optional<std::string> name;  // None for a column of all the headers.
    ColumnReader reader;
  };

  void assign(const Column& column);
  void assign_timestamp(const Column& column);
  void assign_headers(const Column& column);
  void plan_key(const Columns& columns);
  void plan_fields();

  bool is_tombstone(RowView row);
  std::optional<std::string_view> key_of(RowView row);
  std::optional<std::string_view> value_of(RowView row);
  std::string_view whole_value(const ColumnReader& column, RowView row);
  void add_headers(const HeaderColumn& column, RowView row);
  std::optional<int32_t> partition_of(RowView row);
  std::optional<int64_t> timestamp_of(RowView row) const;

  const TopicTable table_;
  const Targets targets_;

  Columns fields_;
  Columns key_fields_;
  Columns unwritable_;
  std::optional<KeyEncoder> whole_key_;
  std::optional<KeyEncoder> composed_key_;
  std::optional<ColumnReader> whole_value_;
  bool checks_whole_value_ = false;
  std::optional<ColumnReader> partition_;
  std::optional<ColumnReader> tombstone_;
  std::optional<Column> timestamp_;
  bool timestamp_is_count_ = false;
  std::vector<HeaderColumn> header_columns_;

  RecordPlan record_;
  std::optional<CsvPlan> csv_;
  std::string avro_text_;
  std::optional<AvroSchema> avro_;

  Arena arena_;
  std::string value_;
  std::vector<Header> headers_;
};

}  // namespace kafka_stream::fdw
