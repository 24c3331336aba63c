#pragma once

#include "load/partition_layout.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Whether the row may be inserted, and so needs a partition.
inline bool may_be_inserted(const Row& row) {
  return (row.operation == Operation::Write || row.operation == Operation::NewKey) && !row.needs_stored;
}

// Settles the time of each row that is to be written. Rejects the messages with a time that can have no
// partition, and takes out the rows that are older than `retention`.
void judge_times(RowBatch& batch, const TargetTable& target, const Options& options,
                 const PartitionScheme& scheme, PartitionLayout& layout);

}  // namespace kafka_stream
