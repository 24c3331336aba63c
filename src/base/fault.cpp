#include "base/fault.h"

#include <algorithm>
#include <initializer_list>

namespace kafka_stream {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

// Citus and postgres_fdw pass on another server's error as their own, which leaves only its text to go by.
bool is_relayed(const Error& error, std::string_view code, std::string_view opening) {
  return starts_with_any(error.raised_in, {"ReportResultError", "pgfdw_report"}) && error.sqlstate == code &&
         error.message.starts_with(opening);
}

// PostgreSQL reuses SQLSTATEs for unrelated causes, and its messages are translated, so the function that
// raised an error is what tells those causes apart.
bool violates_row_security(const Error& error) {
  return error.raised_in == "ExecWithCheckOptions" ||
         is_relayed(error, sqlstate::insufficient_privilege, "new row violates row-level security");
}

bool is_raised_by_user(const Error& error) {
  return error.raised_in == "exec_stmt_raise";
}

bool is_environment(const Error& error) {
  if (is_missing_partition(error)) return true;
  // These share their SQLSTATE with a row that is too large: ids, a table's blocks or NOTIFY's queue have run
  // out.
  if (starts_with_any(error.raised_in, {"GetNewTransactionId", "GetNewMultiXactId", "mdextend",
                                        "mdzeroextend", "ExtendBufferedRel", "PreCommit_Notify"})) {
    return true;
  }
  for (const std::string_view opening :
       {"database is not accepting commands", "multixact", "cannot extend"}) {
    if (is_relayed(error, sqlstate::limit_exceeded, opening)) return true;
  }
  if (error.sqlstate == sqlstate::insufficient_privilege)
    return !violates_row_security(error) && !is_raised_by_user(error);
  // Connections, exhausted sequences, read-only mode, rollbacks, resources, locks, operators, I/O.
  return starts_with_any(error.sqlstate, {"08", "2200H", "25006", "40", "53", "55006", "55P03", "57", "58"});
}

}  // namespace

bool is_missing_partition(const Error& error) {
  return error.raised_in == "ExecFindPartition" || is_relayed(error, "23514", "no partition of relation");
}

Fault fault_in_conversion(const Error& error) {
  if (is_environment(error)) return Fault::Environment;
  // A function that an expression calls has gone, is itself wrong, or has read a damaged table.
  if (starts_with_any(error.sqlstate, {"3F", "42703", "42883", "42P01", "XX001", "XX002"}))
    return Fault::Unknown;
  return Fault::Message;
}

Fault fault_in_write(const Error& error) {
  if (is_environment(error)) return Fault::Environment;
  if (violates_row_security(error) || is_raised_by_user(error)) return Fault::Message;
  // Data exceptions, constraints, other languages' exceptions, check options, sizes, PL/pgSQL's exceptions.
  if (starts_with_any(error.sqlstate, {"22", "23", "38000", "44", "54000", "P0"})) return Fault::Message;
  return Fault::Unknown;
}

}  // namespace kafka_stream
