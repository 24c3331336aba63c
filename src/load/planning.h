#pragma once

#include "load/engine.h"

#include <cstddef>

// Rows must be joined to a table one at a time, in their order, through its index. Between these two calls
// the planner is steered to that, whatever the table's size and the server's settings.
namespace kafka_stream::planning {

// `bounded_columns` is how many a KeyRange restricts.
void steer(Engine engine, size_t bounded_columns);
// Call as soon as the statement runs, so that its triggers' statements are planned as usual.
void release();

}  // namespace kafka_stream::planning
