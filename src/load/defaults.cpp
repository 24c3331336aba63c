#include "load/defaults.h"

#include <string>
#include <utility>

#include "base/text.h"
#include "load/view.h"
#include "pg/encoding.h"
#include "pg/transaction.h"

extern "C" {
#include "access/relation.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

// Plain server code. Returns whether the column has a default.
bool evaluate_default(Relation relation, int column) {
  const auto* attribute = TupleDescAttr(relation->rd_att, column - 1);
  if (attribute->attisdropped || attribute->attgenerated != '\0') return false;
  auto* expression = reinterpret_cast<Expr*>(build_column_default(relation, column));
  if (expression == nullptr) return false;
  EState* state = CreateExecutorState();
  bool is_null = false;
  ExecEvalExprSwitchContext(ExecPrepareExpr(expression, state), GetPerTupleExprContext(state), &is_null);
  FreeExecutorState(state);
  return true;
}

// Plain server code. Returns 0 for a computed column.
int column_beneath(Relation view, int column) {
  const Expr* shown =
      get_tle_by_resno(get_view_query(view)->targetList, static_cast<AttrNumber>(column))->expr;
  return IsA(shown, Var) ? reinterpret_cast<const Var*>(shown)->varattno : 0;
}

bool try_default(Relation relation, int column) {
  bool has_default = true;
  try {
    pg::in_subtransaction(
        [&] { has_default = pg::call([&] { return evaluate_default(relation, column); }); });
  } catch (Error& error) {
    if (error.sqlstate == sqlstate::query_canceled) throw;
    if (error.sqlstate != sqlstate::out_of_range) return true;
    const std::string name = NameStr(TupleDescAttr(relation->rd_att, column - 1)->attname);
    error.sqlstate = sqlstate::sequence_exhausted;
    error.message =
        concat("the default of column ", in_quotes(pg::from_server(name)), " has run out: ", error.message);
    throw;
  }
  return has_default;
}

}  // namespace

void require_defaults_in_range(Oid relation, std::set<int> given) {
  // After an error, the rollback closes what is open.
  while (OidIsValid(relation)) {
    Relation opened = pg::call([&] { return relation_open(relation, AccessShareLock); });
    relation =
        opened->rd_rel->relkind == RELKIND_VIEW ? pg::call([&] { return base_of_view(opened); }) : InvalidOid;
    std::set<int> given_beneath;
    for (int column = 1; column <= opened->rd_att->natts; ++column) {
      const bool has_value = given.contains(column) || try_default(opened, column);
      if (has_value && OidIsValid(relation))
        given_beneath.insert(pg::call([&] { return column_beneath(opened, column); }));
    }
    pg::call([&] { relation_close(opened, AccessShareLock); });
    given = std::move(given_beneath);
  }
}

}  // namespace kafka_stream
