#include "load/bulk_guard.h"

#include <cstddef>

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

// A user's function could read the table whatever it is declared to be, and miss the rows of its own group.
bool function_could_tell(Oid function, void* /*unused*/) {
  return function >= FirstNormalObjectId ||
         (function != F_NEXTVAL && func_volatile(function) == PROVOLATILE_VOLATILE);
}

bool could_tell(Node* expression, void* context = nullptr) {
  if (expression == nullptr) return false;
  // A domain's checks are not part of the expression.
  if (IsA(expression, CoerceToDomain) || check_functions_in_node(expression, function_could_tell, context))
    return true;
#if PG_VERSION_NUM >= 160000
  return expression_tree_walker(expression, could_tell, context);
#else
  const auto untyped = reinterpret_cast<void (*)()>(could_tell);
  return expression_tree_walker(expression, reinterpret_cast<bool (*)()>(untyped), context);
#endif
}

bool any_could_tell(List* expressions) {
  return could_tell(reinterpret_cast<Node*>(expressions));
}

// Foreign keys and deferrable constraints have such triggers too.
bool has_insert_trigger(Relation table) {
  for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; ++i) {
    if (TRIGGER_FOR_INSERT(table->trigdesc->triggers[i].tgtype)) return true;
  }
  return false;
}

bool has_generated_column(Relation table) {
  for (int i = 0; i < table->rd_att->natts; ++i) {
    if (TupleDescAttr(table->rd_att, i)->attgenerated != '\0') return true;
  }
  return false;
}

bool default_could_tell(Relation table, const TargetTable& target, const Shape& shape) {
  for (size_t i = 0; i < target.columns.size(); ++i) {
    const TargetTable::Column& column = target.columns[i];
    if (column.dropped || shape.all_have(i) || !column.has_default) continue;
    // Without an expression, it is a domain that checks the NULL.
    Node* expression = build_column_default(table, static_cast<int>(i) + 1);
    if (expression == nullptr || could_tell(expression)) return true;
  }
  return false;
}

bool check_could_tell(Relation table) {
  const TupleConstr* constraints = table->rd_att->constr;
  for (int i = 0; constraints != nullptr && i < constraints->num_check; ++i) {
    if (could_tell(static_cast<Node*>(stringToNode(constraints->check[i].ccbin)))) return true;
  }
  return false;
}

bool index_could_tell(Relation table) {
  const List* indexes = RelationGetIndexList(table);
  bool could = false;
  for (int i = 0; !could && i < list_length(indexes); ++i) {
    Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
    could = any_could_tell(RelationGetIndexExpressions(index)) ||
            any_could_tell(RelationGetIndexPredicate(index));
    index_close(index, AccessShareLock);
  }
  return could;
}

}  // namespace

bool storage_allows_bulk(Relation table) {
  if (has_insert_trigger(table) || table->rd_rules != nullptr || table->rd_rel->relrowsecurity) return false;
  if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
    return !any_could_tell(RelationGetPartitionKey(table)->partexprs);
  return table->rd_rel->relkind == RELKIND_RELATION && table->rd_rel->relam == HEAP_TABLE_AM_OID &&
         !has_generated_column(table) && !check_could_tell(table) && !index_could_tell(table);
}

bool target_allows_bulk(const TargetTable& target, const Shape& shape) {
  Relation table = relation_open(target.relation, RowExclusiveLock);
  const bool allows =
      !default_could_tell(table, target, shape) && !any_could_tell(RelationGetPartitionQual(table));
  relation_close(table, NoLock);
  return allows;
}

bool plan_allows_bulk(const PlannedStmt& insert, Oid target) {
  if (insert.commandType != CMD_INSERT || !IsA(insert.planTree, ModifyTable)) return false;
  const auto* modify = reinterpret_cast<const ModifyTable*>(insert.planTree);
  return modify->onConflictAction == ONCONFLICT_NONE && modify->returningLists == nullptr &&
         modify->withCheckOptionLists == nullptr && list_length(modify->resultRelations) == 1 &&
         rt_fetch(linitial_int(modify->resultRelations), insert.rtable)->relid == target;
}

}  // namespace kafka_stream
