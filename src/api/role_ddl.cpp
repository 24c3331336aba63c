#include "api/role_ddl.h"

#include "api/definition.h"
#include "base/text.h"
#include "catalog/events.h"
#include "catalog/lock.h"
#include "catalog/owners.h"
#include "catalog/query.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"

extern "C" {
#include "utils/acl.h"
}

namespace kafka_stream {
namespace {

template <typename Use>
void for_each_owner(List* roles, Use use) {
  if (!catalog::is_installed()) return;
  pg::prepare_encoding();
  for (int i = 0; i < list_length(roles); ++i) {
    const auto* spec = static_cast<RoleSpec*>(list_nth(roles, i));
    if (spec->roletype == ROLESPEC_PUBLIC) continue;
    const Oid role = pg::call([&] { return get_rolespec_oid(spec, true); });
    const std::vector<std::string> streams = catalog::streams_owned_by(role);
    if (!streams.empty()) use(role, streams);
  }
}

Error still_owns(std::string message, Oid role, const std::vector<std::string>& streams) {
  Error error(sqlstate::dependent_objects, std::move(message));
  if (pg::acts_for(role)) error.detail = concat("It owns ", join(streams, ", "), ".");
  error.hint =
      "Drop them with kafka_stream_drop, or hand them over with kafka_stream_alter or REASSIGN OWNED.";
  return error;
}

void hand_over(const std::string& name, Oid from, Oid to) {
  catalog::lock_for_change(name);
  std::optional<catalog::Stream> stream = catalog::find_stream(name);
  if (!stream || stream->owner != from) return;
  stream->owner = to;
  save_change(*stream);
  catalog::record_event(name, "ddl", concat("reassigned to ", pg::role_name(to)));
}

}  // namespace

bool is_role_ddl(Node* statement) {
  return IsA(statement, DropRoleStmt) || IsA(statement, DropOwnedStmt) || IsA(statement, ReassignOwnedStmt);
}

// The grant that every owner has would refuse this too, in any database, but would not say why.
void before_role_ddl(Node* statement) {
  if (!IsA(statement, DropRoleStmt)) return;
  for_each_owner(castNode(DropRoleStmt, statement)->roles,
                 [](Oid role, const std::vector<std::string>& streams) {
                   throw still_owns(concat("role ", in_quotes(pg::role_name(role)),
                                           " cannot be dropped because it owns Kafka streams"),
                                    role, streams);
                 });
}

void after_role_ddl(Node* statement) {
  if (IsA(statement, DropOwnedStmt)) {
    // It has revoked that grant. The streams stay, as their offsets and dead letters cannot be had again.
    for_each_owner(
        castNode(DropOwnedStmt, statement)->roles, [](Oid role, const std::vector<std::string>& streams) {
          catalog::grant_owner_rights(role);
          pg::report(WARNING,
                     still_owns(concat("role ", in_quotes(pg::role_name(role)), " still owns Kafka streams"),
                                role, streams));
        });
  } else if (IsA(statement, ReassignOwnedStmt)) {
    const ReassignOwnedStmt* reassign = castNode(ReassignOwnedStmt, statement);
    for_each_owner(reassign->roles, [&](Oid role, const std::vector<std::string>& streams) {
      const Oid heir = pg::call([&] { return get_rolespec_oid(reassign->newrole, false); });
      if (!pg::can_become(heir)) {
        throw Error(sqlstate::insufficient_privilege,
                    concat("must be a member of role ", in_quotes(pg::role_name(heir))));
      }
      for (const std::string& name : streams) hand_over(name, role, heir);
    });
  }
}

}  // namespace kafka_stream
