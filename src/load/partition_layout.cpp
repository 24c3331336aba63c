#include "load/partition_layout.h"

#include "load/partition_search.h"
#include "pg/guard.h"

extern "C" {
#include "access/relation.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/rel.h"
}

namespace kafka_stream {

PartitionLayout::PartitionLayout(Oid table, const PartitionScheme& scheme) {
  Relation relation = pg::call([&] { return relation_open(table, NoLock); });
  index_count_ = pg::call([&] { return list_length(RelationGetIndexList(relation)); });
  // One that is being detached still stands in the way of a new one.
  PartitionDesc partitions = pg::call([&] { return RelationGetPartitionDesc(relation, false); });
  partition_count_ = partitions->nparts;
  const auto partition_at = [&](int index) { return index < 0 ? InvalidOid : partitions->oids[index]; };
  if (PartitionBoundInfo bounds = partitions->boundinfo; bounds != nullptr) {
    default_partition_ = partition_at(bounds->default_index);
    for (int i = 0; i < bounds->ndatums; ++i) {
      const PartitionRangeDatumKind kind = bounds->kind[i][0];
      bounds_.push_back(kind == PARTITION_RANGE_DATUM_VALUE      ? scheme.time_of(bounds->datums[i][0])
                        : kind == PARTITION_RANGE_DATUM_MINVALUE ? INT64_MIN
                                                                 : INT64_MAX);
      partitions_.push_back(partition_at(bounds->indexes[i]));
    }
  }
  if (!bounds_.empty()) {
    size_t gap = bounds_.size() - 1;
    while (gap > 0 && OidIsValid(partitions_[gap])) --gap;
    newest_run_ = {bounds_[gap], bounds_.back()};
  }
  partitions_.push_back(InvalidOid);
  pg::call([&] { relation_close(relation, NoLock); });
}

Period PartitionLayout::period_of(size_t slot) const {
  return {slot == 0 ? INT64_MIN : bounds_[slot - 1], slot == bounds_.size() ? INT64_MAX : bounds_[slot]};
}

void PartitionLayout::look_up(PartitionTime time) {
  last_slot_ = bounds_up_to(bounds_, time);
  last_period_ = period_of(last_slot_);
}

}  // namespace kafka_stream
