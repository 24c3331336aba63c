#include "load/partition_ddl.h"

#include "base/text.h"
#include "catalog/events.h"
#include "catalog/made_partitions.h"
#include "catalog/query.h"
#include "pg/ddl.h"
#include "pg/encoding.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "pg/transaction.h"

extern "C" {
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace kafka_stream {
namespace {

constexpr std::string_view check_violation = "23514";

template <typename LookUp>
std::string quoted_name(LookUp look_up, Oid object) {
  return pg::quote_name(pg::from_server(pg::call([&] { return look_up(object); })));
}

void require_create(PGFunction has_privilege, Oid role, Oid object, const std::string& place) {
  const Datum privilege = pg::to_parameter(std::string("CREATE")).datum.value;
  if (pg::call([&] {
        return DatumGetBool(
            DirectFunctionCall3(has_privilege, ObjectIdGetDatum(role), ObjectIdGetDatum(object), privilege));
      })) {
    return;
  }
  throw Error(sqlstate::insufficient_privilege,
              concat("permission denied: role ", in_quotes(pg::role_name(role)),
                     " may not create partitions in ", place))
      .with_hint(R"(The option "partition_interval" needs the CREATE privilege there.)");
}

void run(const std::string& sql) {
  pg::with_spi([&] { pg::execute_without_result(pg::prepare(sql, {})); });
}

// In the server's encoding. The parent's name is cut short to make room for the label.
std::string choose_name(const FormData_pg_class& parent, const std::string& label) {
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? concat('p', label) : concat('p', label, "_v", attempt);
    const char* name = pg::call([&]() -> const char* {
      const char* candidate = makeObjectName(NameStr(parent.relname), nullptr, suffix.c_str());
      const bool is_taken = OidIsValid(get_relname_relid(candidate, parent.relnamespace)) ||
                            SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(candidate),
                                                  ObjectIdGetDatum(parent.relnamespace));
      return is_taken ? nullptr : candidate;
    });
    if (name != nullptr) return name;
  }
}

// CREATE TABLE ... PARTITION OF would wait for the parent's readers, and hold up new ones. Attaching brings
// the parent's indexes, foreign keys and triggers.
Oid create_and_attach(const TargetTable& target, const PartitionScheme& scheme, Period period) {
  const FormData_pg_class parent = pg::class_of(target.relation);
  const std::string bare_name = choose_name(parent, scheme.label_of(period.low));
  const std::string name = concat(quoted_name(get_namespace_name, parent.relnamespace), '.',
                                  pg::quote_name(pg::from_server(bare_name)));
  run(concat("CREATE TABLE ", name, " (LIKE ", target.name,
             " INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE"
             " INCLUDING COMPRESSION)",
             OidIsValid(parent.relam) ? " USING " + quoted_name(get_am_name, parent.relam) : "",
             OidIsValid(parent.reltablespace)
                 ? " TABLESPACE " + quoted_name(get_tablespace_name, parent.reltablespace)
                 : ""));
  const auto alter = [&](const std::string& action) { run(concat("ALTER TABLE ", name, ' ', action)); };
  // Default privileges must not open a way round the parent's policies.
  if (parent.relrowsecurity) alter("ENABLE ROW LEVEL SECURITY");
  if (parent.relreplident == REPLICA_IDENTITY_FULL) alter("REPLICA IDENTITY FULL");
  if (parent.relowner != GetUserId()) alter("OWNER TO " + pg::quote_name(pg::role_name(parent.relowner)));
  run(concat("ALTER TABLE ", target.name, " ATTACH PARTITION ", name, " FOR VALUES FROM ('",
             scheme.text_of(period.low), "') TO ('", scheme.text_of(period.high), "')"));
  return pg::call([&] { return get_relname_relid(bare_name.c_str(), parent.relnamespace); });
}

// Runs `lock`, and says what was waited for if that times out.
void explaining_timeout(Oid relation, std::string_view hint, const std::function<void()>& lock) {
  const std::string name = pg::relation_name(relation);
  try {
    lock();
  } catch (Error& error) {
    if (error.sqlstate == sqlstate::lock_not_available) {
      error.message = concat("cannot attach a partition while ", name, " is locked");
      error.hint = hint;
    }
    throw;
  }
}

void lock_default_partition(Oid partition) {
  explaining_timeout(
      partition, "A default partition must have no reader for a moment. Without one, readers do not matter.",
      [&] {
        // Readers do not queue behind the wait for a vacuum, and only briefly behind that for other readers.
        pg::call([&] { LockRelationOid(partition, ShareUpdateExclusiveLock); });
        pg::with_settings({{"lock_timeout", "100ms"}},
                          [&] { pg::call([&] { LockRelationOid(partition, AccessExclusiveLock); }); });
      });
}

void record(const std::string& stream, std::string_view action, const std::string& name,
            const PartitionScheme& scheme, Period period) {
  const std::string low = scheme.text_of(period.low);
  const std::string high = scheme.text_of(period.high);
  const auto detail =
      catalog::query("SELECT jsonb_build_object('action', $1, 'partition', $2, 'from', $3, 'to', $4)", action,
                     name, low, high)
          .front()
          .next<pg::Jsonb>();
  catalog::record_event(stream, "partition", concat(action, " partition ", name, " from ", low, " to ", high),
                        detail.text);
}

}  // namespace

void check_may_make_partitions(const TargetTable& target) {
  const FormData_pg_class parent = pg::class_of(target.relation);
  const Oid role = GetUserId();
  if (!pg::acts_for(parent.relowner) || !pg::can_become(parent.relowner)) {
    throw Error(sqlstate::insufficient_privilege,
                concat("permission denied: role ", in_quotes(pg::role_name(role)),
                       " may not attach partitions to ", target.name))
        .with_hint(R"(With the option "partition_interval", the stream's owner must own the target, )"
                   "or be a member of the role that does.");
  }
  if (pg::call(superuser)) return;
  const std::string schema = "schema " + quoted_name(get_namespace_name, parent.relnamespace);
  require_create(has_schema_privilege_id_id, parent.relowner, parent.relnamespace, schema);
  if (OidIsValid(parent.reltablespace)) {
    require_create(has_tablespace_privilege_id_id, role, parent.reltablespace,
                   "tablespace " + quoted_name(get_tablespace_name, parent.reltablespace));
  }
}

bool lock_for_attaching(const TargetTable& target, bool waits) {
  if (!waits)
    return pg::call([&] { return ConditionalLockRelationOid(target.relation, ShareUpdateExclusiveLock); });
  explaining_timeout(target.relation, "ANALYZE, VACUUM and DDL on the table hold that lock until they end.",
                     [&] { pg::call([&] { LockRelationOid(target.relation, ShareUpdateExclusiveLock); }); });
  return true;
}

bool make_partition(const std::string& stream, const TargetTable& target, const PartitionScheme& scheme,
                    const PartitionLayout& layout, Period period) {
  Oid partition = InvalidOid;
  pg::with_autovacuum_giving_way([&] {
    if (!OidIsValid(layout.default_partition())) {
      partition = create_and_attach(target, scheme, period);
      return;
    }
    try {
      pg::in_subtransaction([&] {
        lock_default_partition(layout.default_partition());
        partition = create_and_attach(target, scheme, period);
      });
    } catch (const Error& error) {
      if (error.sqlstate != check_violation) throw;
    }
  });
  if (!OidIsValid(partition)) return false;
  catalog::record_made_partition(stream, partition);
  record(stream, "created", pg::relation_name(partition), scheme, period);
  return true;
}

void drop_partition(const std::string& stream, const PartitionScheme& scheme, Oid partition, Period period) {
  const std::string name = pg::relation_name(partition);
  pg::with_settings({{"lock_timeout", "1ms"}}, [&] { run(concat("DROP TABLE ", name)); });
  record(stream, "dropped", name, scheme, period);
}

}  // namespace kafka_stream
