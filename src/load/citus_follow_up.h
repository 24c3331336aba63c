#pragma once

#include <string>

#include "load/row_feed.h"

// Citus can neither read an ephemeral relation nor send one to a node. So a statement of `then` that names
// one of its tables is given `batch` as a WITH query instead.
namespace kafka_stream::citus {

bool is_named_in(SPIPlanPtr plan);

// `plan` is `sql`, prepared. `rows` have the target's columns.
void execute_with_batch(SPIPlanPtr plan, const std::string& sql, const TargetTable& target, Rows rows);

}  // namespace kafka_stream::citus
