#include "pg/ddl.h"

#include "pg/transaction.h"

extern "C" {
#include "access/relation.h"
#include "utils/guc.h"
#include "utils/rel.h"
}

namespace kafka_stream::pg {

FormData_pg_class class_of(Oid table) {
  return call([&] {
    Relation relation = relation_open(table, NoLock);
    const FormData_pg_class facts = *relation->rd_rel;
    relation_close(relation, NoLock);
    return facts;
  });
}

void with_autovacuum_giving_way(const std::function<void()>& work) {
  with_settings({}, [&] {
    call([] {
      set_config_option("deadlock_timeout", "50ms", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                        false);
    });
    work();
  });
}

}  // namespace kafka_stream::pg
