#pragma once

#include <optional>

#include "base/error.h"
#include "load/writer.h"
#include "rows/row_batch.h"

namespace kafka_stream {

// How many rejections a stream puts up with.
struct ErrorAllowance {
  int64_t most_in_a_row;  // 0 to stop at the first.
  int64_t in_a_row = 0;
  // From this message on, a foreign key violation is to be tried again, and rejects nothing.
  size_t first_to_await_parent = SIZE_MAX;
};

struct WriteOutcome {
  enum class Stop { None, Rejection, UnknownError, AwaitsParent };

  // How many of the batch's messages are done with. The rest are for another transaction.
  size_t done = 0;
  // Why the next message cannot be passed, if that is so.
  Stop stop = Stop::None;
  std::optional<Error> error;
  int64_t rejections_in_a_row = 0;
  bool has_met_stored_key = false;
};

// Writes a batch so that the target ends as if each message had been applied alone. A message that its write
// rejects has its verdict changed. An error of the environment is thrown.
WriteOutcome write_batch(RowBatch& batch, Writer& writer, const ErrorAllowance& allowance);

}  // namespace kafka_stream
