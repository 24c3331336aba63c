#include "load/bulk_router.h"

#include "load/bulk_verdicts.h"
#include "load/partition_search.h"

extern "C" {
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/rel.h"
}

namespace kafka_stream {

BulkRouter::BulkRouter(ModifyTableState* insert, BulkGroups& groups) : insert_(insert), groups_(groups) {
  ResultRelInfo* target = insert->resultRelInfo;
  if (insert->mt_partition_tuple_routing != nullptr) {
    // The server checks each row against the bounds of a target that is itself a partition.
    if (!target->ri_RelationDesc->rd_rel->relispartition) read_bounds(target->ri_RelationDesc);
    return;
  }
  if (target->ri_IndexRelationDescs == nullptr) ExecOpenIndices(target, false);
  only_group_ = groups.open(target);
}

void BulkRouter::read_bounds(Relation table) {
  const PartitionKeyData* key = RelationGetPartitionKey(table);
  if (key->strategy != PARTITION_STRATEGY_RANGE || key->partnatts != 1 || key->partattrs[0] == 0) return;
  const Oid comparison = key->partsupfunc[0].fn_oid;
  is_wide_ = comparison == F_TIMESTAMPTZ_CMP || comparison == F_TIMESTAMP_CMP || comparison == F_BTINT8CMP;
  if (!is_wide_ && comparison != F_DATE_CMP && comparison != F_BTINT4CMP) return;

  PartitionDesc partitions = PartitionDirectoryLookup(insert_->ps.state->es_partition_directory, table);
  if (partitions->nparts == 0) return;
  const PartitionBoundInfoData& given = *partitions->boundinfo;
  auto* bounds = static_cast<int64_t*>(palloc(sizeof(int64_t) * given.ndatums));
  size_t count = 0;
  for (int i = 0; i < given.ndatums && given.kind[i][0] != PARTITION_RANGE_DATUM_MAXVALUE; ++i)
    bounds[count++] =
        given.kind[i][0] == PARTITION_RANGE_DATUM_MINVALUE ? INT64_MIN : number_of(given.datums[i][0]);
  partitions_ = partitions;
  column_ = key->partattrs[0] - 1;
  bounds_ = {bounds, count};
  reached_ = static_cast<BulkGroup**>(palloc0(sizeof(BulkGroup*) * (count + 1)));
}

BulkGroup& BulkRouter::group_for(TupleTableSlot* row) {
  if (only_group_ != nullptr) return *only_group_;
  if (partitions_ == nullptr || row->tts_isnull[column_]) return ask_server(row);
  const size_t range = bounds_up_to(bounds_, number_of(row->tts_values[column_]));
  if (reached_[range] != nullptr) return *reached_[range];
  BulkGroup& group = ask_server(row);
  // A default partition's rows need checking each time, and a partitioned one's need routing further.
  const int index = partitions_->boundinfo->indexes[range];
  if (index >= 0 && partitions_->oids[index] == RelationGetRelid(group.destination->ri_RelationDesc))
    reached_[range] = &group;
  return group;
}

BulkGroup& BulkRouter::ask_server(TupleTableSlot* row) {
  ResultRelInfo* partition = ExecFindPartition(insert_, insert_->resultRelInfo,
                                               insert_->mt_partition_tuple_routing, row, insert_->ps.state);
  // The field is for COPY's groups, and an INSERT leaves it alone.
  auto*& group = partition->ri_CopyMultiInsertBuffer;
  if (group == nullptr) {
    require_bulk_still_allowed(partition->ri_RelationDesc);
    group = reinterpret_cast<CopyMultiInsertBuffer*>(groups_.open(partition));
  }
  return *reinterpret_cast<BulkGroup*>(group);
}

}  // namespace kafka_stream
