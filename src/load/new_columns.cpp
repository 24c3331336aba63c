#include "load/new_columns.h"

#include <algorithm>
#include <map>

#include "base/json_output.h"
#include "base/text.h"
#include "catalog/controls.h"
#include "catalog/events.h"
#include "catalog/known_fields.h"
#include "pg/ddl.h"
#include "pg/privileges.h"
#include "pg/spi.h"
#include "pg/transaction.h"

extern "C" {
#include "storage/lmgr.h"
#include "storage/lock.h"
}

namespace kafka_stream {
namespace {

using Transactions = std::vector<VirtualTransactionId>;

// By table, the transactions that still held it when a wait for it ran out. While any of them lasts, another
// wait would only hold up whoever comes after.
std::map<Oid, Transactions> outlasting;

Transactions users_of(Oid table) {
  Transactions users;
  for (const Oid member : with_partitions(table)) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, member);
    int count = 0;
    const VirtualTransactionId* found =
        pg::call([&] { return GetLockConflicts(&tag, AccessExclusiveLock, &count); });
    users.insert(users.end(), found, found + count);
  }
  return users;
}

bool is_running(const VirtualTransactionId& transaction) {
  return !pg::call([&] { return VirtualXactLock(transaction, false); });
}

Error table_in_use(Oid table) {
  return Error(sqlstate::lock_not_available, concat("cannot add a column for a new field while table ",
                                                    pg::relation_name(table), " is in use"))
      .with_hint("The column can be added once the transactions that have read or written the table end.");
}

void alter_promptly(Oid table, const std::function<void()>& alter) {
  if (const auto found = outlasting.find(table); found != outlasting.end()) {
    if (std::any_of(found->second.begin(), found->second.end(), is_running)) throw table_in_use(table);
    outlasting.erase(found);
  }
  try {
    pg::in_subtransaction([&] {
      pg::with_settings({{"lock_timeout", "500ms"}, {"search_path", "pg_catalog, pg_temp"}}, [&] {
        pg::with_autovacuum_giving_way([&] {
          pg::call([&] { LockRelationOid(table, AccessExclusiveLock); });
          alter();
        });
      });
    });
  } catch (const Error& error) {
    if (error.sqlstate != sqlstate::lock_not_available) throw;
    outlasting[table] = users_of(table);
    throw table_in_use(table);
  }
}

void record_addition(const std::string& stream, const NewColumn& column) {
  const std::string source = column.entry.source.value_or("");
  const std::vector<Field> facts{{"column", Value::string(column.entry.column)},
                                 {"type", Value::string(column.type)},
                                 {"source", Value::string(source)}};
  std::string detail;
  append_json(Value::record(facts), detail);
  catalog::record_event(stream, "ddl",
                        concat("column ", in_quotes(column.entry.column), " of type ", column.type,
                               " was added for the new field ", source),
                        detail);
}

}  // namespace

void check_can_add_columns(const TargetTable& target, const Options& options) {
  if (options.on_new_field != OnNewField::AddColumn) return;
  const FormData_pg_class facts = pg::class_of(target.relation);
  const std::string problem = concat(R"(option "on_new_field" cannot add columns to )", target.name);
  if ((facts.relkind != RELKIND_RELATION && facts.relkind != RELKIND_PARTITIONED_TABLE) ||
      facts.relispartition || OidIsValid(facts.reloftype)) {
    throw Error(sqlstate::wrong_object_type, problem)
        .with_detail(
            "A view, a foreign table, a partition or a typed table takes its columns from elsewhere.");
  }
  if (pg::acts_for(facts.relowner)) return;
  throw Error(sqlstate::insufficient_privilege, concat("permission denied: ", problem))
      .with_detail("The stream's owner must own the table.");
}

void add_columns(const catalog::Stream& stream, std::span<const NewColumn> columns) {
  alter_promptly(stream.target, [&] {
    std::vector<std::string> clauses;
    for (NewColumn column : columns) {
      if (auto shared = catalog::column_of_other_stream(stream, column.entry.source.value_or(""))) {
        column.entry.column = std::move(*shared);
      } else {
        clauses.push_back(concat("ADD COLUMN ", pg::quote_name(column.entry.column), ' ', column.type));
        record_addition(stream.name, column);
      }
      catalog::save_added_column(stream.name, column.entry);
    }
    catalog::clear_unmapped_fields(stream.name);
    if (clauses.empty()) return;
    const std::string sql =
        concat("ALTER TABLE ", pg::relation_name(stream.target), ' ', join(clauses, ", "));
    pg::as_role(stream.owner,
                [&] { pg::with_spi([&] { pg::execute_without_result(pg::prepare(sql, {})); }); });
  });
}

}  // namespace kafka_stream
