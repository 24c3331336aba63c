#include "catalog/horizon.h"

#include "pg/guard.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"
}

namespace kafka_stream::catalog {

Horizon horizon_of_offsets() {
  return pg::call([] {
    Relation offsets =
        table_open(get_relname_relid("offsets", get_namespace_oid("kafka_stream", false)), AccessShareLock);
    const FullTransactionId current = GetTopFullTransactionId();
    const TransactionId age = XidFromFullTransactionId(current) - GetOldestNonRemovableTransactionId(offsets);
    table_close(offsets, AccessShareLock);
    return Horizon{current.value, current.value - age};
  });
}

}  // namespace kafka_stream::catalog
