#pragma once

#include "pg/server.h"

#include <cstdint>
#include <span>

#include "load/bulk_groups.h"

extern "C" {
#include "partitioning/partdefs.h"
}

namespace kafka_stream {

// Finds rows' groups for a started INSERT. The server routes the first row to each partition. Where the
// target has ranges of one time or integer column, later rows within the same bounds follow without asking it
// again. This is plain server code, which runs in the statement's memory context.
class BulkRouter {
 public:
  BulkRouter(ModifyTableState* insert, BulkGroups& groups);

  // `row` has the target's columns, and all of its values at hand.
  BulkGroup& group_for(TupleTableSlot* row);

 private:
  void read_bounds(Relation table);
  int64_t number_of(Datum value) const { return is_wide_ ? DatumGetInt64(value) : DatumGetInt32(value); }
  BulkGroup& ask_server(TupleTableSlot* row);

  ModifyTableState* insert_;
  BulkGroups& groups_;
  BulkGroup* only_group_ = nullptr;     // Null if the target is partitioned.
  PartitionDesc partitions_ = nullptr;  // Null if every row is left to the server.
  int column_ = 0;
  bool is_wide_ = false;
  std::span<const int64_t> bounds_;
  BulkGroup** reached_ = nullptr;  // One more than there are bounds.
};

}  // namespace kafka_stream
