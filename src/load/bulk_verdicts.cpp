#include "load/bulk_verdicts.h"

#include <cstdint>

#include "load/bulk_guard.h"

extern "C" {
#include "access/relation.h"
#include "partitioning/partdesc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

struct KeptVerdict {
  Oid table;
  bool is_settled;
  bool allows;
  // That of a partitioned table rests on others, so it holds only while `changes` is what it was.
  bool is_partitioned;
  uint64_t changes;
};

HTAB* verdicts = nullptr;
uint64_t changes = 0;

KeptVerdict* search(Oid table, HASHACTION action) {
  return static_cast<KeptVerdict*>(hash_search(verdicts, &table, action, nullptr));
}

void forget(Datum /*unused*/, Oid table) {
  if (OidIsValid(table)) {
    if (search(table, HASH_REMOVE) != nullptr) ++changes;
    return;
  }
  HASH_SEQ_STATUS scan;
  hash_seq_init(&scan, verdicts);
  while (const void* verdict = hash_seq_search(&scan))
    search(static_cast<const KeptVerdict*>(verdict)->table, HASH_REMOVE);
}

void start_keeping() {
  HASHCTL layout{};
  layout.keysize = sizeof(Oid);
  layout.entrysize = sizeof(KeptVerdict);
  verdicts = hash_create("kafka_stream bulk verdicts", 64, &layout, HASH_ELEM | HASH_BLOBS);
  CacheRegisterRelcacheCallback(forget, 0);
}

bool partitions_allow_bulk(Relation table) {
  check_stack_depth();
  // It lasts for as long as the table is open, even if the table changes.
  const PartitionDescData* partitions = RelationGetPartitionDesc(table, false);
  for (int i = 0; i < partitions->nparts; ++i) {
    if (!tree_allows_bulk(partitions->oids[i])) return false;
  }
  return true;
}

}  // namespace

bool tree_allows_bulk(Oid table) {
  if (verdicts == nullptr) start_keeping();
  const KeptVerdict* kept = search(table, HASH_FIND);
  if (kept != nullptr && kept->is_settled && (!kept->is_partitioned || kept->changes == changes))
    return kept->allows;

  Relation relation = try_relation_open(table, AccessShareLock);
  if (relation == nullptr) return true;  // A partition that has just been dropped.
  const bool is_partitioned = relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
  // It is entered first, so that a change in the meantime removes it.
  *search(table, HASH_ENTER) = {table, false, false, is_partitioned, changes};
  const bool allows = storage_allows_bulk(relation) && (!is_partitioned || partitions_allow_bulk(relation));
  relation_close(relation, AccessShareLock);
  if (KeptVerdict* entered = search(table, HASH_FIND)) {
    entered->is_settled = true;
    entered->allows = allows;
  }
  return allows;
}

void require_bulk_still_allowed(Relation partition) {
  if (tree_allows_bulk(RelationGetRelid(partition))) return;
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("partition \"%s\" was altered while a batch was being written",
                 RelationGetRelationName(partition)),
          errhint("The transaction might succeed if retried."));
}

}  // namespace kafka_stream
