#include "pg/privileges.h"

#include "pg/guard.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace kafka_stream::pg {

#if PG_VERSION_NUM < 160000
#define member_can_set_role is_member_of_role
#define DATABASE_OWNER_CHECK pg_database_ownercheck
#define WRAPPER_ACL_CHECK pg_foreign_data_wrapper_aclcheck
#define SERVER_ACL_CHECK pg_foreign_server_aclcheck
#else
#define DATABASE_OWNER_CHECK(...) object_ownercheck(DatabaseRelationId, __VA_ARGS__)
#define WRAPPER_ACL_CHECK(...) object_aclcheck(ForeignDataWrapperRelationId, __VA_ARGS__)
#define SERVER_ACL_CHECK(...) object_aclcheck(ForeignServerRelationId, __VA_ARGS__)
#endif

bool acts_for(Oid role) {
  return call([&] { return has_privs_of_role(GetUserId(), role); });
}

bool can_become(Oid role) {
  return call([&] { return member_can_set_role(GetUserId(), role); });
}

bool is_monitor() {
  return acts_for(ROLE_PG_READ_ALL_STATS);
}

bool owns_database(Oid database) {
  return call([&] { return DATABASE_OWNER_CHECK(database, GetUserId()); });
}

bool may_use_wrapper(Oid role, Oid wrapper) {
  return call([&] { return WRAPPER_ACL_CHECK(wrapper, role, ACL_USAGE) == ACLCHECK_OK; });
}

bool may_use_server(Oid role, Oid server) {
  return call([&] { return SERVER_ACL_CHECK(server, role, ACL_USAGE) == ACLCHECK_OK; });
}

bool may_insert(Oid role, Oid relation) {
  return call([&] {
    return pg_class_aclcheck(relation, role, ACL_INSERT) == ACLCHECK_OK ||
           pg_attribute_aclcheck_all(relation, role, ACL_INSERT, ACLMASK_ANY) == ACLCHECK_OK;
  });
}

bool may_run_worker(Oid role) {
  return call([&] {
    HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
    if (!HeapTupleIsValid(tuple)) return false;
    const bool can_log_in = reinterpret_cast<Form_pg_authid>(GETSTRUCT(tuple))->rolcanlogin;
    ReleaseSysCache(tuple);
    return can_log_in || PG_VERSION_NUM >= 170000;
  });
}

}  // namespace kafka_stream::pg
