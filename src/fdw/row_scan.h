#pragma once

#include "fdw/message_scan.h"
#include "format/schema_source.h"
#include "rows/row_batch.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace kafka_stream::fdw {

// The rows of a foreign table. Every column is converted, so a message is bad or not whatever a query
// selects. It is judged only when its turn comes, so a query that ends before it never hears of it.
class RowScan {
 public:
  // Its memory from the server hangs from the current context.
  RowScan(TopicTable table, const catalog::Profile& profile, TupleDesc columns, const EState* statement);

  void start(Selection selection);

  // It lasts until the next call, and is null at the end.
  const Row* next() {
    if (rows_.empty() && !find_rows()) return nullptr;
    const Row* row = rows_.data();
    rows_ = rows_.subspan(1);
    return row;
  }

  int64_t messages_read() const { return messages_->messages_read(); }
  int64_t messages_skipped() const { return messages_skipped_; }

 private:
  struct Required {
    size_t column;
    Error if_null;
  };

  void note_column(size_t index, const FormData_pg_attribute& column);
  bool find_rows();
  bool build_batch();
  const Error* fault_of(uint32_t message) const;
  Error about(const Message& message, Error error) const;

  const TopicTable table_;
  const std::shared_ptr<SchemaSource> schemas_;
  std::vector<Required> required_;
  std::unique_ptr<MessageScan> messages_;
  MemoryContext batch_context_ = nullptr;

  std::span<const Message> chunk_;  // From the batch's first message on.
  RowBatch batch_;
  uint32_t next_message_ = 0;
  std::span<const Row> rows_;
  int64_t messages_skipped_ = 0;
};

}  // namespace kafka_stream::fdw
