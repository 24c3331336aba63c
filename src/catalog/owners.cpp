#include "catalog/owners.h"

#include "base/text.h"
#include "catalog/lock.h"
#include "catalog/query.h"

namespace kafka_stream::catalog {
namespace {

// These take locks as streams do, under names that no stream can have.
std::string lock_name(Oid role) {
  return concat('\0', role);
}

void set_rights(Oid role, bool granted) {
  // Two changes to one table's privileges at once would fail.
  lock_for_change(lock_name(InvalidOid));
  query("SELECT kafka_stream.set_owner_rights($1, $2)", role, granted);
}

}  // namespace

void grant_owner_rights(Oid role) {
  lock_shared(lock_name(role));
  const bool has_rights = !query(R"(
      SELECT FROM pg_class, aclexplode(relacl)
      WHERE oid = 'kafka_stream.dead_letters'::regclass AND grantee = $1 AND privilege_type = 'DELETE')",
                                 role)
                               .empty();
  if (!has_rights) set_rights(role, true);
}

void release_owner_rights(Oid role) {
  const auto is_needed = [&] {
    return !query(R"(
        SELECT FROM kafka_stream.streams WHERE owner = $1 UNION ALL
        SELECT FROM pg_class WHERE oid = 'kafka_stream.dead_letters'::regclass AND relowner = $1 LIMIT 1)",
                  role)
                .empty();
  };
  // If the lock is taken, another transaction is giving the role a stream.
  if (!is_needed() && try_lock_for_change(lock_name(role)) && !is_needed()) set_rights(role, false);
}

}  // namespace kafka_stream::catalog
