#include "load/target.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "pg/encoding.h"
#include "pg/spi.h"

extern "C" {
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "nodes/parsenodes.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
}

namespace kafka_stream {
namespace {

// Runs `read`, which is called as a server function is, on the open relation.
template <typename Read>
auto read_relation(Oid relation, Read read) {
  return pg::call([&] {
    Relation opened = relation_open(relation, AccessShareLock);
    const auto result = read(opened);
    relation_close(opened, NoLock);
    return result;
  });
}

char kind_of(Oid relation) {
  return pg::call([&] { return get_rel_relkind(relation); });
}

std::vector<Oid> with_partitions(Oid relation) {
  if (kind_of(relation) != RELKIND_PARTITIONED_TABLE) return {relation};
  List* found = pg::call([&] { return find_all_inheritors(relation, NoLock, nullptr); });
  std::vector<Oid> relations;
  relations.reserve(list_length(found));
  for (int i = 0; i < list_length(found); ++i) relations.push_back(list_nth_oid(found, i));
  return relations;
}

// The relation that an automatically updatable view writes to.
Oid base_of_view(Oid view) {
  return read_relation(view, [](Relation opened) {
    const Query* query = get_view_query(opened);
    const bool has_trigger = opened->trigdesc != nullptr && opened->trigdesc->trig_insert_instead_row;
    if (has_trigger || view_query_is_auto_updatable(const_cast<Query*>(query), false) != nullptr) {
      return InvalidOid;
    }
    const auto* source = static_cast<const RangeTblRef*>(linitial(query->jointree->fromlist));
    return rt_fetch(source->rtindex, query->rtable)->relid;
  });
}

Error unfit(Oid relation, std::string_view what, std::string why) {
  return Error(sqlstate::wrong_object_type,
               concat("cannot load into ", pg::relation_name(relation), ": it is ", what))
      .with_detail(std::move(why));
}

std::optional<Error> find_own_unfitness(Oid relation, Mode mode) {
  const char kind = kind_of(relation);
  if (kind == '\0') return std::nullopt;  // A partition that has just been dropped.
  const char persistence = pg::call([&] { return get_rel_persistence(relation); });
  if (persistence != RELPERSISTENCE_PERMANENT) {
    return unfit(relation, persistence == RELPERSISTENCE_TEMP ? "temporary" : "unlogged",
                 "Its rows could vanish while the stream's offsets stay, which would lose messages.");
  }
  if (kind == RELKIND_FOREIGN_TABLE) {
    if (mode != Mode::Insert) return std::nullopt;
    return unfit(relation, "a foreign table",
                 "Its rows commit apart from the stream's offsets, so a crash could repeat them.");
  }
  if (IsCatalogRelationOid(relation) ||
      (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW)) {
    return unfit(relation, "not a user's table or view",
                 "A target is a table or a view that accepts INSERT.");
  }
  if (kind != RELKIND_VIEW) return std::nullopt;
  const int commands = pg::call([&] { return relation_is_updatable(relation, NIL, true, nullptr); });
  if ((commands & (1 << CMD_INSERT)) == 0) {
    return unfit(relation, "a view that does not accept INSERT", "It needs an INSTEAD OF INSERT trigger.");
  }
  const Oid base = base_of_view(relation);
  return OidIsValid(base) ? find_unfitness(base, mode) : std::nullopt;
}

// A target can have thousands of partitions, so they are checked again only after some relation has changed.
std::set<std::pair<Oid, Mode>> known_fit;
uint64 relation_changes = 0;
uint64 changes_when_checked = 0;

void count_relation_change(Datum /*unused*/, Oid /*relation*/) {
  ++relation_changes;
}

}  // namespace

TargetTable describe_target(Oid relation) {
  TargetTable target;
  target.relation = relation;
  target.name = pg::relation_name(relation);
  target.is_view = kind_of(relation) == RELKIND_VIEW;
  TupleDesc descriptor =
      read_relation(relation, [](Relation opened) { return CreateTupleDescCopyConstr(opened->rd_att); });
  target.row_type = descriptor->tdtypeid;
  for (int i = 0; i < descriptor->natts; ++i) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
    target.columns.push_back({pg::from_server(NameStr(attribute->attname)), attribute->atttypid,
                              attribute->atttypmod, attribute->attcollation, attribute->attisdropped,
                              attribute->attgenerated != '\0'});
  }
  return target;
}

std::optional<Error> find_unfitness(Oid relation, Mode mode) {
  [[maybe_unused]] static const bool is_listening = pg::call([] {
    CacheRegisterRelcacheCallback(count_relation_change, 0);
    return true;
  });
  pg::call(check_stack_depth);
  if (std::exchange(changes_when_checked, relation_changes) != relation_changes) known_fit.clear();
  if (known_fit.contains({relation, mode})) return std::nullopt;
  const uint64 changes_before = relation_changes;
  for (const Oid member : with_partitions(relation)) {
    if (std::optional<Error> unfitness = find_own_unfitness(member, mode)) return unfitness;
  }
  if (relation_changes == changes_before) known_fit.insert({relation, mode});
  return std::nullopt;
}

bool is_empty(Oid relation) {
  for (const Oid member : with_partitions(relation)) {
    const char kind = kind_of(member);
    if (kind == RELKIND_PARTITIONED_TABLE) continue;
    if (kind != RELKIND_RELATION) return false;
    const bool has_row = read_relation(member, [](Relation opened) {
      TableScanDesc scan = table_beginscan(opened, GetActiveSnapshot(), 0, nullptr);
      TupleTableSlot* slot = table_slot_create(opened, nullptr);
      const bool found = table_scan_getnextslot(scan, ForwardScanDirection, slot);
      ExecDropSingleTupleTableSlot(slot);
      table_endscan(scan);
      return found;
    });
    if (has_row) return false;
  }
  return true;
}

}  // namespace kafka_stream
