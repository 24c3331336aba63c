#pragma once

#include <span>

#include "catalog/streams.h"
#include "load/target.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// Throws if the options ask for columns that the current role could not add.
void check_can_add_columns(const TargetTable& target, const Options& options);

// Adds them to the stream's target and mapping, as its owner. The target has been locked since they were
// chosen, and is locked exclusively from here on, so the transaction should end soon. Rather than keep others
// queued behind it for long, it throws an error that says to try again.
void add_columns(const catalog::Stream& stream, std::span<const NewColumn> columns);

}  // namespace kafka_stream
