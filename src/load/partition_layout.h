#pragma once

#include <vector>

#include "load/partition_scheme.h"

namespace kafka_stream {

// A table's partitions as they are now. Their bounds divide all time into slots, each a partition or a gap.
class PartitionLayout {
 public:
  // The table must be locked.
  PartitionLayout(Oid table, const PartitionScheme& scheme);

  size_t slot_count() const { return partitions_.size(); }
  size_t slot_of(PartitionTime time) {
    // Rows mostly come in the order of their times.
    if (!last_period_.contains(time)) look_up(time);
    return last_slot_;
  }
  // An open end is the least or the greatest time.
  Period period_of(size_t slot) const;
  // Invalid for a gap.
  Oid partition_in(size_t slot) const { return partitions_[slot]; }
  bool covers(PartitionTime time) {
    return newest_run_.contains(time) || OidIsValid(partition_in(slot_of(time)));
  }

  Oid default_partition() const { return default_partition_; }
  int partition_count() const { return partition_count_; }
  int index_count() const { return index_count_; }

 private:
  void look_up(PartitionTime time);

  std::vector<PartitionTime> bounds_;
  std::vector<Oid> partitions_;  // One more than there are bounds.
  Oid default_partition_ = InvalidOid;
  int partition_count_ = 0;
  int index_count_ = 0;
  Period newest_run_;  // Of partitions with no gap between them.
  Period last_period_;
  size_t last_slot_ = 0;
};

}  // namespace kafka_stream
