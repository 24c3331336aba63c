#include "load/target.h"

#include "base/setting.h"
#include "pg/encoding.h"
#include "pg/spi.h"

extern "C" {
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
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

}  // namespace

size_t TargetTable::column_named(const std::string& wanted, std::string_view option,
                                 const StreamSpec& spec) const {
  std::string current = wanted;
  for (const MappingEntry& entry : spec.mapping) {
    if (entry.field_name == wanted) current = entry.column;
  }
  std::vector<std::string_view> names{""};
  for (const std::string& candidate : {wanted, current}) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].dropped) continue;
      if (columns[i].name == candidate) return i;
      names.push_back(columns[i].name);
    }
  }
  throw unknown_name(concat("column in option ", in_quotes(option), ":"), wanted, names);
}

void TargetTable::check_fit(Mode mode) const {
  if (traits.unfitness) throw Error(*traits.unfitness);
  if (is_on_nodes(engine) && traits.has_initially_deferred_constraint) {
    throw Error(sqlstate::wrong_object_type,
                concat("cannot load into ", name, ": it is a Citus table with a deferred constraint"))
        .with_detail("Its nodes would check that only at commit, when no message can be rejected any more.")
        .with_hint("Make the constraint INITIALLY IMMEDIATE.");
  }
  if (!traits.has_foreign_table || mode != Mode::Insert) return;
  throw Error(sqlstate::wrong_object_type,
              concat("cannot load into ", name, ": it is or has a foreign table"))
      .with_detail("Its rows commit apart from the stream's offsets, so a crash could repeat them.")
      .with_hint(R"(Use a mode in which a repeat is harmless, such as "ignore".)");
}

TargetTable describe_target(Oid relation) {
  TargetTable target;
  target.relation = relation;
  target.name = pg::relation_name(relation);
  target.is_view = kind_of(relation) == RELKIND_VIEW;
  target.engine = engine_of(relation);
  target.traits = traits_of(relation);
  TupleDesc descriptor =
      read_relation(relation, [](Relation opened) { return CreateTupleDescCopyConstr(opened->rd_att); });
  target.row_type = descriptor->tdtypeid;
  for (int i = 0; i < descriptor->natts; ++i) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
    const std::string name = pg::from_server(NameStr(attribute->attname));
    target.columns.push_back(
        {.name = name,
         .sql = pg::quote_name(name),
         .type = attribute->atttypid,
         .typmod = attribute->atttypmod,
         .collation = attribute->attcollation,
         .is_varlena = attribute->attlen == -1,
         .not_null = attribute->attnotnull,
         .has_default = attribute->atthasdef || attribute->attidentity != '\0' || target.is_view ||
                        pg::call([&] { return get_typtype(attribute->atttypid); }) == TYPTYPE_DOMAIN,
         .dropped = attribute->attisdropped,
         .generated = attribute->attgenerated != '\0',
         .always_identity = attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS});
  }
  return target;
}

bool shows_any_row(Oid relation) {
  return pg::execute(pg::prepare(concat("SELECT FROM ", pg::relation_name(relation), " LIMIT 1"), {}), {}) >
         0;
}

bool is_empty(Oid relation) {
  if (engine_of(relation) != Engine::Plain) {
    // The rows are not in the table's own file, and only a query reaches them.
    const bool sees_all = pg::call([&] {
      return pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
             check_enable_rls(relation, InvalidOid, true) != RLS_ENABLED;
    });
    bool has_row = true;
    if (sees_all && kind_of(relation) != RELKIND_VIEW)
      pg::with_spi([&] { has_row = shows_any_row(relation); });
    return !has_row;
  }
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
