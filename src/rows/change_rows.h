#pragma once

#include "pg/server.h"

#include "format/connect_json.h"
#include "format/debezium.h"
#include "rows/tombstones.h"

namespace kafka_stream {

Error truncate_needs_one_partition();

// Makes the rows of change events, under the option `envelope`.
class ChangeRows {
 public:
  // The references must outlive this. Without `deletes`, there are only the rows that events write.
  ChangeRows(const StreamSpec& spec, RowFiller& filler, Transform& transform, Tombstones* deletes);

  void start_message(const Message& message, std::span<const Value> records);
  void add_rows(const Value& record, Arena& scratch, RowBatch& batch);

 private:
  Tombstones& deletes_for(const Change& change, Arena& scratch);
  void add_write(const Change& change, Arena& scratch, RowBatch& batch);
  void add_delete(const Change& change, Arena& scratch, RowBatch& batch);
  void add_truncate(RowBatch& batch);
  std::optional<Row> new_key(Tombstones& deletes, Arena& scratch, RowBatch& batch);

  const StreamSpec& spec_;
  RowFiller& filler_;
  Transform& transform_;
  Tombstones* deletes_;
  DebeziumEnvelope envelope_;
  ConnectJson header_json_;
  const Message* message_ = nullptr;
  std::span<const Value> records_;
  bool deletes_know_message_ = false;
};

}  // namespace kafka_stream
