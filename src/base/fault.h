#pragma once

#include "base/error.h"

namespace kafka_stream {

// Whose fault an error is, which decides what becomes of the message.
enum class Fault {
  Message,      // The message is rejected.
  Environment,  // No offset moves, and the stream tries again.
  Unknown,      // If it repeats on one message, the stream fails there.
};

bool is_missing_partition(const Error& error);

// For an error in decoding a message, converting its values or computing its columns.
Fault fault_in_conversion(const Error& error);

// For an error in the statements that write a message's rows.
Fault fault_in_write(const Error& error);

}  // namespace kafka_stream
