#include "load/citus_follow_up.h"

#include <algorithm>

#include "base/text.h"
#include "pg/encoding.h"

namespace kafka_stream::citus {
namespace {

std::vector<const CachedPlanSource*> statements_of(SPIPlanPtr plan) {
  List* sources = SPI_plan_get_plan_sources(plan);
  std::vector<const CachedPlanSource*> statements(list_length(sources));
  for (int i = 0; i < list_length(sources); ++i)
    statements[i] = static_cast<const CachedPlanSource*>(list_nth(sources, i));
  return statements;
}

// Nothing for a kind of statement that cannot have one.
std::optional<const WithClause*> with_clause_of(const Node* statement) {
  switch (nodeTag(statement)) {
    case T_SelectStmt: return reinterpret_cast<const SelectStmt*>(statement)->withClause;
    case T_InsertStmt: return reinterpret_cast<const InsertStmt*>(statement)->withClause;
    case T_UpdateStmt: return reinterpret_cast<const UpdateStmt*>(statement)->withClause;
    case T_DeleteStmt: return reinterpret_cast<const DeleteStmt*>(statement)->withClause;
    case T_MergeStmt: return reinterpret_cast<const MergeStmt*>(statement)->withClause;
    default: return std::nullopt;
  }
}

// Citus's quickest insert drops the SQLSTATE of a node's error, which says whether a message is at fault.
bool needs_returning(const Node* statement) {
  if (!IsA(statement, InsertStmt)) return false;
  const auto* insert = reinterpret_cast<const InsertStmt*>(statement);
#if PG_VERSION_NUM >= 180000
  return insert->returningClause == nullptr;
#else
  return insert->returningList == NIL;
#endif
}

std::string batch_query(const TargetTable& target) {
  std::vector<size_t> columns;
  std::vector<std::string> list;
  for (size_t column = 0; column < target.columns.size(); ++column) {
    if (target.columns[column].dropped) continue;
    columns.push_back(column);
    list.push_back(concat("fed.c", column, " AS ", target.columns[column].sql));
  }
  return concat("batch AS MATERIALIZED (SELECT ", join(list, ", "), " FROM ",
                RowFeed::source_with(target, columns), ')');
}

// The parser's locations count the bytes of the server's encoding.
std::string with_query(SPIPlanPtr plan, const std::string& sql, const std::string& query) {
  std::string text = pg::to_server(sql);
  const std::vector<const CachedPlanSource*> statements = statements_of(plan);
  for (size_t i = statements.size(); i-- > 0;) {
    const RawStmt* parsed = statements[i]->raw_parse_tree;
    const std::optional<const WithClause*> clause = with_clause_of(parsed->stmt);
    if (!clause) continue;
    if (needs_returning(parsed->stmt)) {
      const size_t end = parsed->stmt_len == 0 ? text.size() : parsed->stmt_location + parsed->stmt_len;
      text.insert(end, "\nRETURNING 1");
    }
    if (*clause == nullptr) {
      text.insert(parsed->stmt_location, pg::to_server(concat("WITH ", query, ' ')));
    } else {
      const auto* first = static_cast<const CommonTableExpr*>(linitial((*clause)->ctes));
      text.insert(first->location, pg::to_server(concat(query, ", ")));
    }
  }
  return pg::from_server(text.c_str());
}

}  // namespace

bool is_named_in(SPIPlanPtr plan) {
  if (!has_citus()) return false;
  for (const CachedPlanSource* statement : statements_of(plan)) {
    const std::vector<Oid> relations = pg::to_vector(statement->relationOids);
    if (std::any_of(relations.begin(), relations.end(), [](Oid id) { return is_citus(engine_of(id)); }))
      return true;
  }
  return false;
}

void execute_with_batch(SPIPlanPtr plan, const std::string& sql, const TargetTable& target, Rows rows) {
  // Whatever the target is, the feed has to be one that Citus can plan.
  TargetTable row_type = target;
  row_type.engine = Engine::CitusLocal;
  RowFeed feed(row_type);
  SPIPlanPtr fed = feed.prepare(with_query(plan, sql, batch_query(row_type)));
  feed.execute(fed, rows);
  pg::call([&] {
    SPI_freetuptable(SPI_tuptable);
    SPI_freeplan(fed);
  });
}

}  // namespace kafka_stream::citus
