#pragma once

#include "pg/spi.h"

#include <cstddef>

#include "load/row_feed.h"
#include "load/statements.h"

namespace kafka_stream {

// With fewer, a second statement costs more than it saves.
constexpr size_t fewest_rows_in_bulk = 100;

// Does the work of `insert`, the plain INSERT for rows of this shape, a page at a time. Returns false, having
// written nothing, if anything could tell the difference. `select` gives each fed row's index. The rows
// are in the order of their messages.
bool try_bulk_insert(SPIPlanPtr insert, SPIPlanPtr select, const TargetTable& target, const Shape& shape,
                     RowFeed& feed, Rows rows);

}  // namespace kafka_stream
