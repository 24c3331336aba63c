#pragma once

#include "pg/guard.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

// Scopes take a function, and are not objects, because destructors must not call PostgreSQL.
namespace kafka_stream::pg {

// For background workers. Commits if `work` returns; rolls back and rethrows if it throws.
void in_transaction(const std::function<void()>& work);

// The same for a subtransaction. `work` runs in the caller's memory context, which outlives a rollback.
void in_subtransaction(const std::function<void()>& work);

// Frees what `work` has allocated from the server. If it throws, the rollback that follows does.
void in_memory_context(const std::function<void()>& work);

// As SET CONSTRAINTS ALL DEFERRED or IMMEDIATE.
void set_constraints_deferred(bool deferred);

// Runs `work` with these configuration parameters. If it throws, the rollback that follows restores them.
void with_settings(const std::vector<std::pair<const char*, std::string>>& settings,
                   const std::function<void()>& work);

// Runs `work` as another role, in a security-restricted operation. If it throws, the caller is restored.
void as_role(Oid role, const std::function<void()>& work);

}  // namespace kafka_stream::pg
