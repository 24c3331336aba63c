#pragma once

#include <set>

#include "pg/spi.h"

namespace kafka_stream {

// An integer column fed by a bigint sequence runs out with the same error as a value that is too large.
// Throws sequence_exhausted if that is so of a column that an insert of the `given` ones leaves to its
// default, in the relation or beneath it if it is a view.
void require_defaults_in_range(Oid relation, std::set<int> given);

}  // namespace kafka_stream
