#include "load/traits.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "catalog/profiles.h"
#include "load/view.h"
#include "pg/encoding.h"
#include "pg/spi.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "foreign/foreign.h"
#include "nodes/parsenodes.h"
#include "rewrite/rewriteHandler.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

// These read an open relation, and are plain server code.

void note_triggers(Relation relation, Traits& traits) {
  if (relation->trigdesc == nullptr) return;
  traits.notices_versions = true;
  for (int i = 0; i < relation->trigdesc->numtriggers; ++i) {
    const Trigger& trigger = relation->trigdesc->triggers[i];
    traits.notices_order |= !trigger.tgisinternal;
    traits.has_after_row_trigger |=
        !trigger.tgisinternal && TRIGGER_FOR_ROW(trigger.tgtype) && TRIGGER_FOR_AFTER(trigger.tgtype);
    traits.has_deferrable_constraint |= trigger.tgdeferrable;
    traits.has_initially_deferred_constraint |= trigger.tginitdeferred;
  }
}

void note_indexes(Relation relation, Traits& traits) {
  List* indexes = RelationGetIndexList(relation);
  int constraining = 0;
  for (int i = 0; i < list_length(indexes); ++i) {
    Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
    constraining += index->rd_index->indisunique || index->rd_index->indisexclusion ? 1 : 0;
    traits.has_deferrable_index |= !index->rd_index->indimmediate;
    // Asking the server for the expressions would run their immutable functions with the caller's rights.
    traits.notices_versions |= !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, nullptr) ||
                               !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);
    index_close(index, AccessShareLock);
  }
  traits.notices_order |= constraining > 1;
}

void note_own_traits(Relation relation, Traits& traits) {
  note_triggers(relation, traits);
  note_indexes(relation, traits);
  const TupleConstr* constraints = relation->rd_att->constr;
  traits.has_foreign_table |= relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
  traits.has_row_security |= relation->rd_rel->relrowsecurity;
  traits.has_heirs |= relation->rd_rel->relkind == RELKIND_RELATION && relation->rd_rel->relhassubclass;
  // A view is made of a rule.
  traits.has_rules |= relation->rd_rules != nullptr;
  traits.notices_order |= traits.has_rules || traits.has_foreign_table;
  traits.notices_versions |=
      traits.notices_order || relation->rd_rel->relrowsecurity ||
      (constraints != nullptr && (constraints->num_check > 0 || constraints->has_generated_stored));
}

void note_routing_columns(Relation relation, Traits& traits) {
  PartitionKey key = RelationGetPartitionKey(relation);
  for (int i = 0; i < key->partnatts; ++i) {
    if (key->partattrs[i] == 0) continue;
    Form_pg_attribute column = TupleDescAttr(relation->rd_att, key->partattrs[i] - 1);
    if (column->attnotnull)
      traits.required_routing_columns.insert(pg::from_server_lossy(NameStr(column->attname)));
  }
}

struct Facts {
  char kind = '\0';
  char persistence = RELPERSISTENCE_PERMANENT;
  bool is_partition = false;
  Oid view_base = InvalidOid;
};

Facts inspect(Oid relation_id, bool is_root, Traits& traits) {
  return pg::call([&] {
    Relation relation = try_relation_open(relation_id, AccessShareLock);
    if (relation == nullptr) return Facts{RELKIND_RELATION};  // A partition that has just been dropped.
    Facts facts{relation->rd_rel->relkind, relation->rd_rel->relpersistence,
                relation->rd_rel->relispartition};
    note_own_traits(relation, traits);
    if (facts.kind == RELKIND_PARTITIONED_TABLE && is_root) note_routing_columns(relation, traits);
    if (facts.kind == RELKIND_VIEW) facts.view_base = base_of_view(relation);
    relation_close(relation, AccessShareLock);
    return facts;
  });
}

Error unfit(Oid relation, std::string_view what, std::string why) {
  return Error(sqlstate::wrong_object_type,
               concat("cannot load into ", pg::relation_name(relation), ": it is ", what))
      .with_detail(std::move(why));
}

std::optional<Error> find_unfitness(Oid relation, const Facts& facts) {
  if (facts.persistence != RELPERSISTENCE_PERMANENT) {
    return unfit(relation, facts.persistence == RELPERSISTENCE_TEMP ? "temporary" : "unlogged",
                 "Its rows could vanish while the stream's offsets stay, which would lose messages.");
  }
  constexpr std::array writable{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW,
                                RELKIND_FOREIGN_TABLE};
  if (IsCatalogRelationOid(relation) ||
      std::find(writable.begin(), writable.end(), facts.kind) == writable.end()) {
    return unfit(relation, "not a user's table or view",
                 "A target is a table or a view that accepts INSERT.");
  }
  if (facts.kind == RELKIND_FOREIGN_TABLE &&
      pg::call([&] { return GetForeignServer(GetForeignTable(relation)->serverid)->fdwid; }) ==
          catalog::wrapper_id()) {
    return unfit(relation, "a foreign table on a Kafka topic",
                 "To pass rows on to a topic, load them into a table whose trigger inserts them there.");
  }
  if (facts.kind == RELKIND_VIEW &&
      (pg::call([&] { return relation_is_updatable(relation, NIL, true, nullptr); }) & (1 << CMD_INSERT)) ==
          0) {
    return unfit(relation, "a view that does not accept INSERT", "It needs an INSTEAD OF INSERT trigger.");
  }
  return std::nullopt;
}

// A target can have thousands of partitions, so they are looked at again only after one of the relations that
// were looked at has changed. A new partition or index counts as a change to its table.
std::map<Oid, Traits> known_traits;
std::set<Oid> inspected;
bool has_changed = false;

void note_relation_change(Datum /*unused*/, Oid relation) {
  has_changed |= !OidIsValid(relation) || inspected.contains(relation);
}

void add_traits(Oid relation, Traits& traits) {
  pg::call(check_stack_depth);
  inspected.insert(relation);
  for (const Oid member : with_partitions(relation)) {
    inspected.insert(member);
    const Facts facts = inspect(member, member == relation, traits);
    // A partition's bounds are a constraint when it is written to directly.
    traits.notices_versions |= member == relation && facts.is_partition;
    if (!traits.unfitness) traits.unfitness = find_unfitness(member, facts);
    if (OidIsValid(facts.view_base)) add_traits(facts.view_base, traits);
  }
}

}  // namespace

std::vector<Oid> with_partitions(Oid relation) {
  List* found = pg::call([&] {
    const bool is_partitioned = get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE;
    return is_partitioned ? find_all_inheritors(relation, NoLock, nullptr) : NIL;
  });
  return found == NIL ? std::vector{relation} : pg::to_vector(found);
}

Traits traits_of(Oid relation) {
  [[maybe_unused]] static const bool is_listening = pg::call([] {
    CacheRegisterRelcacheCallback(note_relation_change, 0);
    return true;
  });
  if (std::exchange(has_changed, false)) {
    known_traits.clear();
    inspected.clear();
  }
  if (const auto found = known_traits.find(relation); found != known_traits.end()) return found->second;
  Traits traits;
  add_traits(relation, traits);
  known_traits[relation] = traits;
  return traits;
}

}  // namespace kafka_stream
