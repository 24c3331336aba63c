#pragma once

#include "pg/spi.h"

#include "load/row_feed.h"
#include "load/statements.h"

extern "C" {
#include "tcop/dest.h"
}

namespace kafka_stream {

// How many rows one selected row stands for.
constexpr size_t bulk_stride = 1000;

// Returns a receiver for a SELECT of the numbers of the strides in `rows`, which stores those rows in groups.
// `insert` is the INSERT that it stands in for, started but not run, and it lasts as long as that does. This
// is plain server code, as is all that it does.
DestReceiver* make_bulk_receiver(ModifyTableState* insert, const TargetTable& target, const Shape& shape,
                                 RowFeed& feed, Rows rows);

}  // namespace kafka_stream
