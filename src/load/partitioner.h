#pragma once

#include <optional>
#include <string>

#include "load/partition_layout.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Checks the options for partitions, and that the target and the current role's rights fit them.
void check_partitioning(const TargetTable& target, const StreamSpec& spec);

// Gets the target of a stream with `partition_interval` ready for one batch, in the batch's transaction.
class Partitioner {
 public:
  // A worker can leave messages for its next transaction. In a user's, they are rejected instead.
  Partitioner(std::string stream, const TargetTable& target, const Options& options,
              bool in_users_transaction);

  // Judges the rows' times and makes their partitions. It shortens the batch to what one transaction can
  // take, and returns a value for TargetTable::scope.
  std::string prepare(RowBatch& batch);

 private:
  void make_partitions(RowBatch& batch);
  // Returns false if the row's message cannot be written in this transaction.
  bool provide_for(PartitionTime time, bool is_first_message);
  void make(Period period, Period gap);
  void warn(const std::string& message, std::string hint) const;
  Error too_many_partitions(PartitionTime time) const;
  std::string limit_reach(RowBatch& batch);
  std::string condition_for(const std::vector<bool>& slots) const;

  const std::string stream_;
  const TargetTable& target_;
  const Options& options_;
  const bool in_users_transaction_;
  const PartitionScheme scheme_;
  PartitionLayout layout_;
  bool is_locked_ = false;
  int64_t made_ = 0;
  Period left_to_default_;
  // Why provide_for() has just failed, unless another transaction will do.
  std::optional<Error> refusal_;
};

}  // namespace kafka_stream
