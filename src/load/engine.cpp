#include "load/engine.h"

#include "catalog/query.h"
#include "load/view.h"
#include "pg/guard.h"

extern "C" {
#include "access/relation.h"
#include "commands/extension.h"
#include "utils/rel.h"
}

namespace kafka_stream {
namespace {

bool has_extension(const char* name) {
  return OidIsValid(pg::call([&] { return get_extension_oid(name, true); }));
}

Oid table_behind(Oid relation) {
  const Oid base = pg::call([&] {
    check_stack_depth();
    Relation opened = try_relation_open(relation, AccessShareLock);
    if (opened == nullptr) return InvalidOid;
    const Oid found = opened->rd_rel->relkind == RELKIND_VIEW ? base_of_view(opened) : InvalidOid;
    relation_close(opened, NoLock);
    return found;
  });
  return OidIsValid(base) ? table_behind(base) : relation;
}

bool is_hypertable(Oid table) {
  return !catalog::query(R"sql(
      SELECT FROM _timescaledb_catalog.hypertable h
      JOIN pg_namespace n ON n.nspname = h.schema_name
      JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = h.table_name
      WHERE c.oid = $1)sql",
                         table)
              .empty();
}

Engine engine_in_citus(Oid table) {
  std::vector<catalog::Record> found = catalog::query(R"sql(
      SELECT partmethod <> 'n', colocationid <> 0 FROM pg_dist_partition WHERE logicalrelid = $1::regclass)sql",
                                                      table);
  if (found.empty()) return Engine::Plain;
  if (found.front().next<bool>()) return Engine::CitusSharded;
  return found.front().next<bool>() ? Engine::CitusWhole : Engine::CitusLocal;
}

}  // namespace

bool has_citus() {
  return has_extension("citus");
}

// Never cached, as a table can be converted without a change that the server would announce.
Engine engine_of(Oid relation) {
  if (has_extension("timescaledb") && is_hypertable(table_behind(relation))) return Engine::Hypertable;
  return has_citus() ? engine_in_citus(table_behind(relation)) : Engine::Plain;
}

}  // namespace kafka_stream
