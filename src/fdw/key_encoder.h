#pragma once

#include "fdw/record_plan.h"

namespace kafka_stream::fdw {

// Makes a message's key from one column, or from several as a record.
class KeyEncoder {
 public:
  // `is_record` holds for several columns, and for one with a source such as @key.id.
  KeyEncoder(const std::vector<ColumnReader::Column>& columns, bool is_record, const Options& options);

  // None if all its columns are NULL. It lasts until the next call, and no longer than the arena's contents.
  std::optional<std::string_view> encode(RowView row, Arena& arena);

 private:
  void append_integer(const Value& number);

  const Options& options_;
  KeyFormat format_;
  std::vector<ColumnReader::Column> columns_;
  std::optional<ColumnReader> only_;  // If it is no record.
  RecordPlan record_;
  std::string bytes_;
};

}  // namespace kafka_stream::fdw
